from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
DATA = CHECKOUT.parent / "shared" / "data"
STORED = CHECKOUT / "Testing" / "stored"
