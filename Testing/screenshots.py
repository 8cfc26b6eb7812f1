"""Makes the tutorial's pictures from the real panel and Slicer's own slice rendering: `make screenshots`.

The presets that the tutorial does not show go to build/screenshots.
"""

import tempfile
from pathlib import Path

import slicer
from PIL import Image, ImageQt

from MaterialDecompositionLib.scene.volumes import world_point
from Testing.harness.application import start
from Testing.harness.dicom import DicomDatabase
from Testing.harness.user import User
from Testing.support import anatomy
from Testing.support.paths import CHECKOUT, DATA

GAP_PX = 3


def screenshot(user):
    user.wait()
    panel = ImageQt.fromqpixmap(user.window.grab()).convert("RGB")
    views = [user.view(name).picture() for name in slicer.app.layoutManager().sliceViewNames()]
    across, (width, height) = len(views) // 2, views[0].size
    sheet = Image.new("RGB", (panel.width + (width + GAP_PX) * across, max(panel.height, 2 * height)), "#efefef")
    sheet.paste(panel)
    for place, view in enumerate(views):
        sheet.paste(view, (panel.width + place % across * (width + GAP_PX), place // across * (height + GAP_PX)))
    return sheet


def open_study(user, folder, voxel):
    """Load it as the DICOM module would, go to this voxel's slice, and decompose it."""
    from DICOMLib import DICOMUtils

    slicer.mrmlScene.Clear()
    slicer.dicomDatabase = DicomDatabase()
    DICOMUtils.importDicom(folder)
    DICOMUtils.loadSeriesByUID(slicer.dicomDatabase.seriesForStudy(*slicer.dicomDatabase._studies))
    user.click("decomposeButton")
    user.panel.context.screen.linking.look_at(world_point(user.result.iodine, voxel))


def draw(user, places):
    for name, place in places.items():
        user.draw("aortaButton" if name == "Aorta" else "circleButton", place)
        user.click_cell(len(user.table()) - 1, 0, rename_to=name)


def places_of(user, findings):
    return {name: world_point(user.result.iodine, voxel).tolist() for name, (voxel, *_) in findings.items()}


def main():
    start()
    user, images, others = User(), CHECKOUT / "docs" / "images", CHECKOUT / "build" / "screenshots"
    others.mkdir(parents=True, exist_ok=True)

    def shoot(path, preset=None):
        if preset:
            user.click(f"{preset}Button")
        screenshot(user).save(path, optimize=True)

    user.click("sampleButton")
    user.click("decomposeButton")
    draw(user, {"Aorta": (-12, -14, 0), "Cyst": (83, -40, 0), "Mass": (-87, -34, 0)})
    user.choose("compareBox", "Arterial")
    shoot(images / "compare.png")

    with tempfile.TemporaryDirectory() as folder:
        study = anatomy.write_patient(
            DATA, Path(folder, "abdomen"), "abdomen-portal-hcc-048", "Venous", anatomy.ABDOMEN
        )
        open_study(user, study, (166, 136, 28))
        draw(user, places_of(user, {"Aorta": [(178, 126, 28)], **anatomy.ABDOMEN}))
        shoot(images / "abdomen.png")
        for preset in ("bone", "materials"):
            shoot(others / f"{preset}.png", preset)

        open_study(user, anatomy.write_head(DATA, Path(folder, "head")), (256, 256, 24))
        user.click("headButton")
        draw(user, places_of(user, anatomy.HEAD))
        shoot(images / "head.png")

        study = anatomy.write_patient(DATA, Path(folder, "chest"), "chest-arterial-lidc-0001", "Arterial")
        open_study(user, study, (180, 150, 82))
        for preset in ("vessels", "lung"):
            shoot(others / f"{preset}.png", preset)
    user.close()
    slicer.mrmlScene.Clear()


if __name__ == "__main__":
    main()
