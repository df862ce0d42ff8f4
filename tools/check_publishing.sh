#!/bin/sh
# Runs the checks that Galaxy and the Ansible community ask of a collection, on the built tarball.
# The tools of requirements-publish.txt must be on PATH.
set -eu
cd "$(dirname "$0")/.."
checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
failed=

check() {
    echo "== $*"
    "$@" </dev/null || failed="$failed\n  $*"
}

galaxy_importer() {
    # It ends with status 0 after warnings, which Galaxy would show on the collection's page.
    # Its linter would take an installed copy of the collection for this one.
    ANSIBLE_HOME=$scratch/home python -m galaxy_importer.main "$scratch"/*.tar.gz --output-path "$scratch" >"$scratch/importer.log" 2>&1 &&
        grep 'Importer processing completed successfully' "$scratch/importer.log" &&
        ! grep -E '^(WARNING|ERROR)' "$scratch/importer.log" && return
    tail -n 5 "$scratch/importer.log"
    return 1
}

# ansible-test reads PowerShell modules with pwsh, and passes it no environment of ours.
powershell=${GPULAB_POWERSHELL:-$checkout/.cache/powershell}
tools/setup_powershell.sh "$powershell"
mkdir "$scratch/bin"
cat >"$scratch/bin/pwsh" <<SCRIPT
#!/bin/sh
export POWERSHELL_TELEMETRY_OPTOUT=1 POWERSHELL_UPDATECHECK=Off DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1
exec "$powershell/env/bin/pwsh" "\$@"
SCRIPT
chmod +x "$scratch/bin/pwsh"
PATH=$scratch/bin:$PATH

check antsibull-changelog lint-changelog-yaml --strict changelogs/changelog.yaml
check ansible-builder create --file awx/execution-environment.yml --context "$scratch/image"

ansible-galaxy collection build --output-path "$scratch" </dev/null
# ansible-test needs a real ansible_collections/gpulab/cuda, where the checkout has links.
collection=$scratch/ansible_collections/gpulab/cuda
mkdir -p "$collection/tests"
tar -xzf "$scratch"/*.tar.gz -C "$collection"
cp "$checkout/tests/config.yml" "$collection/tests"
cd "$scratch"
check galaxy_importer
cd "$collection"
check antsibull-docs lint-collection-docs --plugin-docs --validate-collection-refs self .
skipped=
if ! pwsh -Command 'Import-Module PSScriptAnalyzer, PSSA-PSCustomUseLiteralPath -ErrorAction Stop' >/dev/null 2>&1; then
    echo "NOT RUN: ansible-test's pslint needs PSScriptAnalyzer and PSSA-PSCustomUseLiteralPath in PowerShell."
    skipped=--skip-test=pslint
fi
# Other Pythons on PATH may be stubs; tests/unit/test_conventions.py holds the modules to 3.6.
check ansible-test sanity --color no $skipped --python "$(python -c 'import sys; print("%d.%d" % sys.version_info[:2])')"

[ -z "$failed" ] || { printf 'These checks failed:%b\n' "$failed" >&2; exit 1; }
