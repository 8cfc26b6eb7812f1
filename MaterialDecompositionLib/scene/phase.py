"""One scan of a patient in the scene. Results and ROIs belong to it, and so never to another patient or phase."""

from collections.abc import Callable
from dataclasses import dataclass

import slicer
from slicer.i18n import tr as _

from ..core.errors import DecompositionError
from ..reading.dicom.phases import phase_labels
from ..reading.dicom.series import Series, find_series
from .attributes import Attribute, Reference, text, texts
from .identity import Identity
from .inputs import ENERGY_ATTRIBUTE, LoadedVolume, files_of, instance_uids, of_energy
from .volumes import Node

_IS_PHASE = "MaterialDecomposition.Phase"
DRAWN_ON = "referenceImageGeometryRef"
"""Slicer's reference from a segmentation to the volume that it was made on."""


@dataclass(unsafe_hash=True)
class Phase:
    """A view of a record node. It notes what the low volume's headers say, and so outlasts the volumes and files."""

    node: Node

    low = Reference()
    high = Reference()
    rois = Reference()
    """The segmentation whose segments are its ROIs."""
    carried = Reference()
    """The segmentation that holds the ROIs of other phases, as they lie in this one."""

    identity = Attribute(Identity(), Identity.from_text, Identity.as_text)
    label = text()
    reference = text()
    """The key of the ROI that iodine is divided by."""
    key_views = texts()
    """The views that the user has kept as key images."""
    _instances = text()
    _energy = text()

    @classmethod
    def all(cls) -> list["Phase"]:
        """Those in the scene, the oldest first."""
        return [
            cls(node)
            for node in slicer.util.getNodesByClass("vtkMRMLScriptedModuleNode")
            if node.GetAttribute(_IS_PHASE)
        ]

    @classmethod
    def of(cls, low: Node | None, high: Node | None) -> "Phase":
        """The one of this low volume, made if there is none. A result whose low volume is gone gets its own."""
        phase = next((one for one in cls.all() if low and one.low is low), None)
        if phase is None:
            phase = cls(slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScriptedModuleNode", "Phase"))
            phase.node.SetAttribute(_IS_PHASE, "1")
            phase.low, phase.label = low, _("Scan")
            if low:
                phase._note_headers(LoadedVolume.of(low), LoadedVolume.of(high or low))
        phase.high = phase.high or high
        return phase

    @classmethod
    def owning(cls, segmentation: Node) -> "Phase | None":
        """The one whose ROIs this segmentation holds."""
        return next((one for one in cls.all() if segmentation in (one.rois, one.carried)), None)

    def label_beside(self, other: "Phase | None") -> str:
        """Its label, and when it was scanned if the other is of another exam."""
        return ", ".join(filter(None, (self.label, self.identity.since(other.identity) if other else "")))

    def source_reader(self) -> Callable[[], Series | None]:
        """Gives the low series with all its frames, from any thread; None if the DICOM database lacks its files."""
        files, energy = files_of(self.instances), self._energy
        return lambda: next(iter(of_energy(find_series(files), energy)), None)

    @property
    def instances(self) -> list[str]:
        """The low volume's DICOM instances, in the order of its slices."""
        return self._instances.split()

    def require_own_patient(self, segmentation: Node) -> None:
        """Refuse a segmentation that is known to have been made on another patient."""
        owner, volume = Phase.owning(segmentation), segmentation.GetNodeReference(DRAWN_ON)
        theirs = owner.identity if owner else Identity.of(LoadedVolume.of(volume)) if volume else Identity()
        if theirs.patient and self.identity.patient and not theirs.may_be(self.identity):
            raise DecompositionError(
                _("{name} was drawn on another patient: {patient}.").format(
                    name=segmentation.GetName(), patient=theirs.heading
                )
            )

    def _note_headers(self, low: LoadedVolume, high: LoadedVolume) -> None:
        self.identity, (self.label,) = Identity.of(low), phase_labels([(low, high)])
        self._instances = " ".join(instance_uids(low.node))
        self._energy = low.node.GetAttribute(ENERGY_ATTRIBUTE) or ""
