#!/bin/sh
# Prints the path of micromamba, mamba or conda. Where PATH has none, fetches micromamba from conda-forge into FOLDER.
#   find_conda.sh FOLDER
set -eu

folder=$1
command -v micromamba || command -v mamba || command -v conda || {
    if [ ! -x "$folder/micromamba/bin/micromamba" ]; then
        mkdir -p "$folder"
        echo 'py-rattler>=0.22,<0.40' >"$folder/requirements.txt"
        "$(dirname "$0")/setup.sh" venv "$folder/rattler" "$folder/requirements.txt" >&2
        RATTLER_CACHE_DIR=$folder/cache "$folder/rattler/bin/python" - "$folder/micromamba" >&2 <<'FETCH' || {
import asyncio, sys, rattler
async def fetch():
    records = await rattler.solve(["conda-forge"], ["micromamba>=2,<3"], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, sys.argv[1], show_progress=False)
asyncio.run(fetch())
FETCH
            echo "Could not fetch micromamba from conda-forge. Put micromamba, mamba or conda on PATH." >&2
            exit 1
        }
    fi
    echo "$folder/micromamba/bin/micromamba"
}
