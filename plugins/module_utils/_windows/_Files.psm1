# Private: files and folders. Paths are literal: brackets in them are no wildcards.

function Resolve-NativePath([string]$Path) {
    # .NET knows neither PowerShell's drives nor its current folder.
    $ExecutionContext.SessionState.Path.GetUnresolvedProviderPathFromPSPath($Path)
}

function Test-File([string]$Path) { [IO.File]::Exists((Resolve-NativePath $Path)) }

function Test-Folder([string]$Path) { [IO.Directory]::Exists((Resolve-NativePath $Path)) }

function Read-Text([string]$Path) {
    if (Test-File $Path) { [IO.File]::ReadAllText((Resolve-NativePath $Path)) } else { $null }
}

function ConvertTo-Hashtable($Value) {
    if ($Value -is [Management.Automation.PSCustomObject]) {
        $table = @{}
        foreach ($property in $Value.PSObject.Properties) { $table[$property.Name] = ConvertTo-Hashtable $property.Value }
        return $table
    }
    if ($Value -is [array]) { return , @(foreach ($item in $Value) { ConvertTo-Hashtable $item }) }
    $Value
}

function Read-Json([string]$Path) {
    # Null for a file that is missing or holds no JSON object.
    $text = Read-Text $Path
    try { $value = ConvertTo-Hashtable (ConvertFrom-Json -InputObject "$text") } catch { $value = $null }
    if ($value -is [hashtable]) { $value } else { $null }
}

function New-Folder([string]$Path) { $null = [IO.Directory]::CreateDirectory((Resolve-NativePath $Path)) }

function Remove-File([string]$Path) {
    if (Test-File $Path) { Remove-Item -LiteralPath $Path -Force }
}

function Remove-Folder([string]$Path) {
    # Windows PowerShell's Remove-Item would follow junctions out of the folder.
    if (Test-Folder $Path) { [IO.Directory]::Delete((Resolve-NativePath $Path), $true) }
}

function Move-File([string]$Source, [string]$Target) {
    Remove-File $Target
    $native = Resolve-NativePath $Target
    New-Folder ([IO.Path]::GetDirectoryName($native))
    [IO.File]::Move((Resolve-NativePath $Source), $native)
}

function Write-Text([string]$Path, [string]$Text) {
    # All or nothing, in UTF-8 without a byte order mark.
    $native = Resolve-NativePath $Path
    New-Folder ([IO.Path]::GetDirectoryName($native))
    [IO.File]::WriteAllText("$native.new", $Text)
    if ([IO.File]::Exists($native)) { [IO.File]::Replace("$native.new", $native, [NullString]::Value) }
    else { [IO.File]::Move("$native.new", $native) }
}

function Write-Json([string]$Path, $Value) {
    # With this type data, Windows PowerShell writes some arrays as {"value": [], "Count": 0}.
    if (Get-TypeData -TypeName System.Array) { Remove-TypeData -TypeName System.Array }
    Write-Text $Path (ConvertTo-Json -InputObject $Value -Depth 8)
}

function Get-FolderName([string]$Path) {
    if (Test-Folder $Path) {
        foreach ($folder in [IO.Directory]::GetDirectories((Resolve-NativePath $Path))) { [IO.Path]::GetFileName($folder) }
    }
}

function Test-FolderHasContent([string]$Path) {
    (Test-Folder $Path) -and [IO.Directory]::GetFileSystemEntries((Resolve-NativePath $Path)).Length -gt 0
}

function Get-FileListing([string]$Root, [string[]]$Folders) {
    # The size and time of each file directly in these folders, under names such as lib/x64/cudnn.lib.
    $listing = @{}
    foreach ($folder in $Folders) {
        if (-not (Test-Folder "$Root/$folder")) { continue }
        foreach ($file in ([IO.DirectoryInfo](Resolve-NativePath "$Root/$folder")).GetFiles()) {
            $listing["$folder/$($file.Name)"] = @{ size = $file.Length; time = [string]$file.LastWriteTimeUtc.Ticks }
        }
    }
    $listing
}

function Get-UnixTime([IO.FileInfo]$File) { ([DateTimeOffset]$File.LastWriteTimeUtc).ToUnixTimeSeconds() }

function Get-FileDigest([string]$Path, [string]$Algorithm = 'sha256') {
    (Get-FileHash -LiteralPath $Path -Algorithm $Algorithm).Hash.ToLowerInvariant()
}

Export-ModuleMember -Function *
