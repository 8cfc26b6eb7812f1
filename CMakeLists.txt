cmake_minimum_required(VERSION 3.20...3.28)

project(MaterialDecomposition)

# `make address` sets the addresses. The Extensions Index reads them as plain text, so they hold no variables.
set(EXTENSION_HOMEPAGE "https://example.org/SlicerMaterialDecomposition")
set(EXTENSION_CATEGORY "Quantification")
set(EXTENSION_CONTRIBUTORS "The MaterialDecomposition developers")
set(EXTENSION_DESCRIPTION "Iodine, hydroxyapatite and soft-tissue maps from dual-energy and photon-counting CT, with ROI measurements. Research software, not a medical device. US patent application 20240104797 concerns material decomposition by convolutional networks, and its claims have not been reviewed.")
set(EXTENSION_ICONURL "https://example.org/SlicerMaterialDecomposition/raw/main/Resources/Icons/MaterialDecomposition.png")
set(EXTENSION_SCREENSHOTURLS "https://example.org/SlicerMaterialDecomposition/raw/main/docs/images/abdomen.png")
set(EXTENSION_DEPENDS "PyTorch")
set(EXTENSION_LICENSE_FILE "${CMAKE_CURRENT_SOURCE_DIR}/LICENSE.txt")
set(EXTENSION_README_FILE "${CMAKE_CURRENT_SOURCE_DIR}/README.md")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

add_subdirectory(MaterialDecomposition)

# The macro installs nothing for a path with "../", so what lies at the top gets a call of its own.
file(GLOB_RECURSE scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} MaterialDecompositionLib/*.py)
file(GLOB_RECURSE resources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
  MaterialDecompositionLib/*.csv
  MaterialDecompositionLib/*.npz
  Resources/*.png
  Resources/*.ui
  )
slicerMacroBuildScriptedModule(NAME MaterialDecompositionLib SCRIPTS ${scripts} RESOURCES ${resources})

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
