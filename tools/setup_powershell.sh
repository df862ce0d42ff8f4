#!/bin/sh
# Puts into FOLDER what the tests of Windows hosts need: PowerShell 7, an ansible-core that can run modules under it,
# and the collection ansible.windows. Needs no root.
#   setup_powershell.sh FOLDER
set -eu

folder=$1
! cmp -s "$0" "$folder/ready" || exit 0

conda=$("$(dirname "$0")/find_conda.sh" "$folder/conda")
echo "Installing PowerShell, Python, ansible-core and ansible.windows into $folder (about 200 MB to download)."
rm -rf "$folder/ready" "$folder/env" "$folder/ansible_collections" "$folder/wheel"
"$conda" create --yes --quiet --prefix "$folder/env" --override-channels --channel conda-forge powershell python=3.13 pip
python=$folder/env/bin/python
"$python" -m pip install --quiet --disable-pip-version-check --root-user-action ignore --no-compile 'ansible-core>=2.21'
"$python" -m pip download --quiet --disable-pip-version-check --no-deps --only-binary :all: --dest "$folder/wheel" ansible
"$python" - "$folder"/wheel/*.whl "$folder" <<'UNPACK'
import sys, zipfile
with zipfile.ZipFile(sys.argv[1]) as wheel:
    wheel.extractall(sys.argv[2], [name for name in wheel.namelist() if name.startswith("ansible_collections/ansible/windows/")])
UNPACK
rm -rf "$folder/wheel"
cp "$0" "$folder/ready"
