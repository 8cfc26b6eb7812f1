"""The file that Slicer loads. The work is in MaterialDecompositionLib, imported only when it is needed.

It keeps to what Python 3.9 understands, so that an older Slicer loads it and can be told which version it needs.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import qt
import slicer
from slicer.i18n import tr as _
from slicer.i18n import translate
from slicer.ScriptedLoadableModule import (
    ScriptedLoadableModule,
    ScriptedLoadableModuleLogic,
    ScriptedLoadableModuleTest,
    ScriptedLoadableModuleWidget,
)

if TYPE_CHECKING:
    from MaterialDecompositionLib.panel.panel import Panel
    from MaterialDecompositionLib.referral.reading import PhaseReading
    from MaterialDecompositionLib.scene.result import Result

# The library and the resources lie beside this file once installed, and one level up in a checkout.
_HERE = Path(__file__).resolve().parent
_ROOT = _HERE if (_HERE / "MaterialDecompositionLib").is_dir() else _HERE.parent
if str(_ROOT) not in sys.path:
    sys.path.append(str(_ROOT))

_OLDEST_SLICER = (5, 12)


def _version_problem() -> str:
    """Empty if this Slicer has the Python and the packages that the library needs."""
    found = (slicer.app.majorVersion, slicer.app.minorVersion)
    if found >= _OLDEST_SLICER:
        return ""
    problem = _("Material Decomposition needs 3D Slicer {needed} or later, and this is {found}.")
    return problem.format(needed="{}.{}".format(*_OLDEST_SLICER), found="{}.{}".format(*found))


class MaterialDecomposition(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = _("Material Decomposition")
        parent.categories = [translate("qSlicerAbstractCoreModule", "Quantification")]
        parent.contributors = ["The MaterialDecomposition developers"]
        parent.icon = qt.QIcon(self.resourcePath("Icons/MaterialDecomposition.png"))
        parent.helpText = _(
            "Turns two CT energy images into maps of iodine, hydroxyapatite (HA) and soft tissue, in mg/mL. "
            "Load a study, click <b>Decompose</b>, click <b>Circle</b>, and click in the image. "
            "This is research software, not a medical device; its accuracy was measured on simulated scans only."
        )
        parent.acknowledgementText = _(
            "Incept-net, and the comparison of methods, follow Gong et al., "
            "Deep-learning-based direct inversion for material decomposition, Medical Physics, 2020."
        )

    def resourcePath(self, filename: str) -> str:
        return str(_ROOT / "Resources" / filename)


class MaterialDecompositionWidget(ScriptedLoadableModuleWidget):
    def resourcePath(self, filename: str) -> str:
        return str(_ROOT / "Resources" / filename)

    def setup(self) -> None:
        super().setup()
        self.panel: Panel | None = None
        if problem := _version_problem():
            label = qt.QLabel(problem)
            label.wordWrap = True
            self.layout.addWidget(label)
            self.layout.addStretch(1)
            return
        from MaterialDecompositionLib.panel import panel

        self.logic = MaterialDecompositionLogic()
        self.panel = panel.Panel(self.resourcePath("UI/MaterialDecomposition.ui"), self.logic.getParameterNode)
        self.layout.addWidget(self.panel.widget)
        # Slicer does not enter a module again after reloading it.
        if self.parent.isEntered:
            self.enter()

    def enter(self) -> None:
        if self.panel:
            self.panel.enter()

    def exit(self) -> None:
        if self.panel:
            self.panel.exit()

    def cleanup(self) -> None:
        if self.panel:
            self.panel.cleanup()

    def onReload(self) -> None:
        """Slicer reloads this file alone, so the library is forgotten first."""
        if self.panel:
            from MaterialDecompositionLib.scene.bone import stop_following

            stop_following()
        for name in [name for name in sys.modules if name.partition(".")[0] == "MaterialDecompositionLib"]:
            del sys.modules[name]
        super().onReload()


class MaterialDecompositionLogic(ScriptedLoadableModuleLogic):
    """For Slicer's console; no panel needs to be open."""

    def __init__(self) -> None:
        super().__init__()
        if problem := _version_problem():
            raise RuntimeError(problem)

    def decompose(self, low: Any, high: Any = None, **options: Any) -> Result:
        """Takes the library's options; `bone` may be a segmentation.

        `low` alone holds both energies: it interleaves them, shows a volume sequence, or is a MultiVolume.
        """
        from MaterialDecompositionLib.scene.decomposing import decomposing
        from MaterialDecompositionLib.scene.steps import finish

        return finish(decomposing(low, high, options))

    def use_bone(self, nodes: Result, segmentation: Any) -> None:
        """Take this segmentation's segments as the bone mask. The maps change at once, and with each later edit."""
        from MaterialDecompositionLib.scene.bone import use_segmentation

        use_segmentation(nodes, segmentation)

    def statistics(
        self,
        nodes: Result,
        segmentation: Any,
        *,
        reference: str | None = None,
        maps: Sequence[str] = (),
        **parameters: float,
    ) -> Any:
        """A new table node with a row for each segment.

        `reference` names the segment that iodine is divided by, and `maps` any maps beyond the standard ones.
        `parameters` are theirs; for the extracellular volume, the reference stands for the blood.
        """
        from MaterialDecompositionLib.scene import console

        return console.statistics(nodes, segmentation, reference, maps, parameters)

    def carry(self, segmentation: Any, source: Result, target: Result) -> Any:
        """A new segmentation with these segments of the `source` scan, where they lie in the `target` scan.

        A segment that cannot be placed is empty, and its row in `statistics` says why.
        """
        from MaterialDecompositionLib.scene import console

        return console.carry(segmentation, source, target)

    def reading(
        self,
        nodes: Result,
        segmentation: Any = None,
        *,
        reference: str | None = None,
        maps: Sequence[str] = (),
        **parameters: float,
    ) -> PhaseReading:
        """The result and its segments' figures, for the library's `write_referral`, `report` and `key_image`.

        The options are those of `statistics`. Each of the reading's `readouts` has a `sentence`.
        """
        from MaterialDecompositionLib.scene import console

        return console.reading(nodes, segmentation, reference, maps, parameters)

    def add_to_dicom_database(self, readings: Sequence[PhaseReading], **options: Any) -> int:
        """Put what `write_referral` writes with these options into Slicer's DICOM database. Returns how many files."""
        from MaterialDecompositionLib.scene.referring import adding_to_database
        from MaterialDecompositionLib.scene.steps import finish

        return finish(adding_to_database(readings, **options))

    def derived(self, nodes: Result, name: str, **parameters: float) -> Any:
        """The volume node of any row of the table of maps, which the next call for that row fills anew."""
        from MaterialDecompositionLib.maps.table import request
        from MaterialDecompositionLib.scene.decomposing import deriving
        from MaterialDecompositionLib.scene.steps import finish

        asked = request(name, **parameters)
        finish(deriving([(nodes, asked)]))
        return nodes.node_of(asked.row)

    def monoenergetic(self, nodes: Result, kev: float) -> Any:
        """The result's monoenergetic volume node, which the next call fills anew."""
        return self.derived(nodes, "monoenergetic", kev=kev)

    def virtual_non_contrast(self, nodes: Result) -> Any:
        """The result's virtual non-contrast volume node."""
        return self.derived(nodes, "vnc")

    def export(
        self, nodes: Result, folder: str | PathLike[str], *, format: str = "dicom", overwrite: bool = False
    ) -> None:
        """Write the whole result, with the derived maps that have been made, as the library's `Maps.save` does."""
        from MaterialDecompositionLib.scene.exporting import exporting
        from MaterialDecompositionLib.scene.steps import finish

        finish(exporting(nodes, folder, format=format, overwrite=overwrite))


class MaterialDecompositionTest(ScriptedLoadableModuleTest):
    def runTest(self) -> None:
        self.test_MaterialDecomposition()

    def test_MaterialDecomposition(self) -> None:
        """Prints a report, which can be pasted into a bug report as it is."""
        if problem := _version_problem():
            self.fail(problem)
        from MaterialDecompositionLib.selftest.run import FAILED, run_self_test

        report = run_self_test()
        print(report)
        if FAILED in report:
            self.fail(report)
