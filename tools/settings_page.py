"""settings_page.py BUILD: rewrites the table that ends docs/settings.md from `tern info --json`."""

import json
import subprocess
import sys
from pathlib import Path

PAGE = Path(__file__).resolve().parent.parent / "docs/settings.md"
HEADING = "| Variable | Default | Values | Meaning |\n|---|---|---|---|\n"


def current_page(build: Path) -> str:
    info = json.loads(
        subprocess.run([build / "bin/tern", "info", "--json"], check=True, capture_output=True).stdout
    )
    page = PAGE.read_text().split(HEADING)[0] + HEADING
    for setting in sorted(info["settings"], key=lambda setting: str(setting["name"])):
        default = f"`{setting['default']}`" if setting["default"] else ""
        cells = [
            f"`{setting['name']}`",
            default,
            setting["unit"].replace("|", ", "),
            setting["meaning"] + ".",
        ]
        page += "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |\n"
    return page


if __name__ == "__main__":
    PAGE.write_text(current_page(Path(sys.argv[1])))
