slicerMacroBuildScriptedModule(NAME MaterialDecomposition SCRIPTS MaterialDecomposition.py WITH_GENERIC_TESTS)

if(BUILD_TESTING)
  slicer_add_python_unittest(SCRIPT MaterialDecomposition.py)
endif()
