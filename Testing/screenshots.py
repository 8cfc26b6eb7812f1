"""Makes the tutorial's pictures from the real panel and Slicer's own slice rendering: `make screenshots`."""

import slicer
from PIL import Image, ImageQt

from Testing.harness.application import start
from Testing.harness.user import User
from Testing.harness.views import VIEW_PX
from Testing.support.paths import CHECKOUT

VIEWS = ("Red", "Yellow", "Green", "Slice4")


def shoot(user, name):
    user.wait()
    panel = ImageQt.fromqpixmap(user.window.grab()).convert("RGB")
    sheet = Image.new("RGB", (panel.width + (VIEW_PX + 4) * 2, panel.height), "#efefef")
    sheet.paste(panel)
    for place, view in enumerate(VIEWS):
        sheet.paste(
            user.view(view).picture(), (panel.width + place % 2 * (VIEW_PX + 4), 16 + place // 2 * (VIEW_PX + 4))
        )
    (CHECKOUT / "docs" / "images").mkdir(exist_ok=True)
    sheet.save(CHECKOUT / "docs" / "images" / f"{name}.png", optimize=True)


def main():
    user = User(start())
    user.window.resize(500, 940)
    for view in VIEWS:
        user.view(view).picture()
    user.click("sampleButton")
    user.click("decomposeButton")
    for ras in ((-12, -10, 0), (76, 26, 0), (92, 8, 0), (0, -52, 0)):
        user.draw("circleButton", ras)
    segments = user.panel.settings.segmentation.GetSegmentation()
    for number, name in enumerate(("aorta", "liver", "lesion", "vertebra")):
        segments.GetNthSegment(number).SetName(name)
    user.wait()
    user.choose("referenceBox", "aorta")
    shoot(user, "measure")
    user.choose("methodBox", "TV-MD")
    user.click("decomposeButton")
    user.click("compareCheckBox")
    user.choose("fourthViewBox", "Virtual non-contrast")
    shoot(user, "compare")
    user.close()
    slicer.mrmlScene.Clear()


if __name__ == "__main__":
    main()
