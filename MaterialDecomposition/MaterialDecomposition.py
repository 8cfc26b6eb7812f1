"""The file that Slicer loads. The work is in MaterialDecompositionLib, imported only when it is needed."""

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
    from MaterialDecompositionLib.scene.result import Result

# The library and the resources lie beside this file once installed, and one level up in a checkout.
_HERE = Path(__file__).resolve().parent
_ROOT = _HERE if (_HERE / "MaterialDecompositionLib").is_dir() else _HERE.parent
if str(_ROOT) not in sys.path:
    sys.path.append(str(_ROOT))


class MaterialDecomposition(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = _("Material Decomposition")
        parent.categories = [translate("qSlicerAbstractCoreModule", "Quantification")]
        parent.contributors = ["The MaterialDecomposition developers"]
        parent.icon = qt.QIcon(self.resourcePath("Icons/MaterialDecomposition.png"))
        parent.helpText = _(
            "Turns two CT energy images into maps of iodine, hydroxyapatite (HA) and soft tissue, in mg/mL. "
            "Load both series, click <b>Decompose</b>, click <b>Circle</b>, and click in the image. "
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
        from MaterialDecompositionLib.panel.panel import Panel

        super().setup()
        self.logic = MaterialDecompositionLogic()
        self.panel = Panel(self.resourcePath("UI/MaterialDecomposition.ui"), self.logic.getParameterNode)
        self.layout.addWidget(self.panel.widget)

    def enter(self) -> None:
        self.panel.enter()

    def exit(self) -> None:
        self.panel.exit()

    def cleanup(self) -> None:
        self.panel.cleanup()


class MaterialDecompositionLogic(ScriptedLoadableModuleLogic):
    """For Slicer's console; no panel needs to be open."""

    def decompose(self, low: Any, high: Any = None, **options: Any) -> "Result":
        """Takes the library's options; `bone` may be a segmentation. `low` alone is a volume with both energies."""
        from MaterialDecompositionLib.scene.decomposing import decomposing
        from MaterialDecompositionLib.scene.steps import finish

        return finish(decomposing(low, high, options))

    def use_bone(self, nodes: "Result", segmentation: Any) -> None:
        """Take this segmentation's segments as the bone mask. The maps change at once, and with each later edit."""
        from MaterialDecompositionLib.scene.bone import use_segmentation

        use_segmentation(nodes, segmentation)

    def statistics(
        self,
        nodes: "Result",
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
        from MaterialDecompositionLib.scene.statistics import Measurer, table_node

        return table_node(
            Measurer().rows([nodes], segmentation, reference, maps, parameters), f"{nodes.record.GetName()} statistics"
        )

    def derived(self, nodes: "Result", name: str, **parameters: float) -> Any:
        """The volume node of any row of the table of maps, which the next call for that row fills anew."""
        from MaterialDecompositionLib.maps.table import request
        from MaterialDecompositionLib.scene.decomposing import deriving
        from MaterialDecompositionLib.scene.steps import finish

        return finish(deriving(nodes, request(name, **parameters)))

    def monoenergetic(self, nodes: "Result", kev: float) -> Any:
        """The result's monoenergetic volume node, which the next call fills anew."""
        return self.derived(nodes, "monoenergetic", kev=kev)

    def virtual_non_contrast(self, nodes: "Result") -> Any:
        """The result's virtual non-contrast volume node."""
        return self.derived(nodes, "vnc")

    def export(
        self, nodes: "Result", folder: str | PathLike[str], *, format: str = "dicom", overwrite: bool = False
    ) -> None:
        from MaterialDecompositionLib.scene.exporting import exporting
        from MaterialDecompositionLib.scene.steps import finish

        finish(exporting(nodes, folder, format=format, overwrite=overwrite))


class MaterialDecompositionTest(ScriptedLoadableModuleTest):
    def setUp(self) -> None:
        slicer.mrmlScene.Clear()

    def runTest(self) -> None:
        self.setUp()
        self.test_MaterialDecomposition()

    def test_MaterialDecomposition(self) -> None:
        from MaterialDecompositionLib.scene.self_test import run_self_test

        run_self_test(self, MaterialDecompositionLogic())
