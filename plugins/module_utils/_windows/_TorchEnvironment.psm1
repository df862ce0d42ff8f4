# Private: reads a torch environment from its files, and builds or mends one with the commands that the plan gives.

#AnsibleRequires -PowerShell ._Files
#AnsibleRequires -PowerShell ._Programs
#AnsibleRequires -PowerShell ._TorchInventory

$RecordName = 'gpulab.json'
# Stands beside an environment from before its first file until it is whole, or until the old one is back.
$Unfinished = '.gpulab-unfinished'
$Previous = '.gpulab-previous'

function Get-Distribution([string]$Path) {
    # Each one's name, with its dist-info folder.
    $found = @{}
    foreach ($folder in Get-FolderName "$Path/Lib/site-packages") {
        if ($folder -match '^([^-]+)-.+\.dist-info$') { $found[($Matches[1] -replace '[-_.]+', '-').ToLowerInvariant()] = $folder }
    }
    $found
}

function Get-DamagedDistribution([string]$Path) {
    $site = Resolve-NativePath "$Path/Lib/site-packages"
    $found = Get-Distribution $Path
    foreach ($name in $found.Keys | Sort-Object) {
        # conda keeps its own list of files, and leaves RECORD as it was on the build machine.
        if ((Read-Text "$site/$($found[$name])/INSTALLER") -match 'conda') { continue }
        $record = Read-Text "$site/$($found[$name])/RECORD"
        $isWhole = [bool]$record
        foreach ($line in [regex]::Matches("$record", '(?m)^"?(.+?)(?<!\.pyc"?)"?,[^,\n]*,\d*\r?$')) {
            if (-not [IO.File]::Exists("$site/$($line.Groups[1].Value)")) { $isWhole = $false; break }
        }
        if (-not $isWhole) { $name }
    }
}

function Test-OwnEnvironment([string]$Path) { (Test-File "$Path/$RecordName") -or (Test-File "$Path$Unfinished") }

function Read-TorchEnvironment([string]$Path) {
    # Null where the path is free: absent, or an empty folder.
    if (-not ((Test-FolderHasContent $Path) -or (Test-File $Path))) { return $null }
    $ours = Test-OwnEnvironment $Path
    $listing = Get-FileListing $Path '.', 'Scripts', 'conda-meta', 'Lib/site-packages/torch/lib'
    @{
        path = $Path
        ours = $ours
        unfinished = Test-File "$Path$Unfinished"
        record = Read-Json "$Path/$RecordName"
        pyvenv = Read-Text "$Path/pyvenv.cfg"
        version_py = Read-Text "$Path/Lib/site-packages/torch/version.py"
        distributions = Get-Distribution $Path
        damaged = @(if ($ours) { Get-DamagedDistribution $Path })
        files = $listing
    }
}

function Complete-Environment([Collections.IDictionary]$Plan) {
    foreach ($step in $Plan.steps) { $null = Invoke-RequiredProgram $step.purpose $step.command $step.environment }
    $cuda = (Invoke-RequiredProgram 'import torch' $Plan.python, '-I', '-c', 'import torch; print(torch.version.cuda)').Trim()
    if ($cuda -ne $Plan.cuda) {
        throw "The source gave a torch built for CUDA $cuda, and $($Plan.cuda) was planned. Check gpu_mirrors and the host's pip or conda settings."
    }
    Write-Json "$($Plan.path)/$RecordName" @{
        format = 1
        torch = $Plan.describes
        packages = @((Get-Distribution $Plan.path).Keys | Sort-Object)
        files = @($Plan.files)
    }
}

function New-Environment([Collections.IDictionary]$Plan) {
    # Its launchers hold their own path, so it is built in place, while the old one waits beside it.
    $path = $Plan.path
    if (Test-File "$path$Unfinished") { Clear-InstalledFolder $path $path }
    elseif (Test-FolderHasContent $path) {
        Clear-InstalledFolder "$path$Previous" $path
        Move-Folder $path "$path$Previous"
    }
    Write-Text "$path$Unfinished" ''
    try { Complete-Environment $Plan }
    catch {
        Remove-Folder $path
        if (Test-Folder "$path$Previous") { Move-Folder "$path$Previous" $path }
        Remove-File "$path$Unfinished"
        throw
    }
    Write-Inventory $path (Get-EveryStamp $path)
    Remove-File "$path$Unfinished"
}

function Set-TorchEnvironment([Collections.IDictionary]$Plan) {
    $path = $Plan.path
    if (((Test-FolderHasContent $path) -or (Test-File $path)) -and -not (Test-OwnEnvironment $path)) {
        throw "$path holds files that this collection did not install. Choose another torch_path."
    }
    if ($Plan.rebuild) { New-Environment $Plan }
    else {
        Invoke-InPlace $path {
            # Without its dist-info a package counts as absent, whichever of its files are gone.
            $found = Get-Distribution $path
            foreach ($name in Get-DamagedDistribution $path) { Remove-Folder "$path/Lib/site-packages/$($found[$name])" }
            Complete-Environment $Plan
        }
    }
    @{ changed = $true }
}

function Remove-TorchEnvironment([string]$Path) {
    foreach ($ending in $Previous, '') { Clear-InstalledFolder "$Path$ending" $Path }
    Remove-File "$Path$Unfinished"
    @{ changed = $true }
}

Export-ModuleMember -Function Read-TorchEnvironment, Remove-TorchEnvironment, Set-TorchEnvironment
