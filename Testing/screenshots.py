"""Makes the tutorial's pictures from the real panel and Slicer's own slice rendering: `make screenshots`."""

import slicer
from PIL import Image, ImageQt

from Testing.harness.application import start
from Testing.harness.user import User
from Testing.support.paths import CHECKOUT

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


def shoot(user, name):
    screenshot(user).save(CHECKOUT / "docs" / "images" / f"{name}.png", optimize=True)


def a_watching_user():
    """A view draws only those colour scales that were added after its first picture."""
    manager = slicer.app.layoutManager()
    for layout in (slicer.vtkMRMLLayoutNode.SlicerLayoutFourByTwoSliceView, manager.layout):
        manager.setLayout(layout)
        for name in manager.sliceViewNames():
            manager.sliceWidget(name).picture()
    return User()


def main():
    start()
    user = a_watching_user()
    user.click("sampleButton")
    user.click("decomposeButton")
    user.draw("aortaButton", (-12, -14, 0))
    for row, (name, ras) in enumerate({"Cyst": (83, -40, 0), "Mass": (-87, -34, 0)}.items(), 1):
        user.draw("circleButton", ras)
        user.click_cell(row, 0, rename_to=name)
    shoot(user, "measure")
    user.choose("compareBox", "Arterial")
    shoot(user, "compare")
    user.close()
    slicer.mrmlScene.Clear()


if __name__ == "__main__":
    main()
