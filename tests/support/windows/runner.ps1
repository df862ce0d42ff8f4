# Runs one module for each line of JSON on its input, each in a new runspace, with Ansible's own Ansible.Basic.
# Ansible compiles that anew for every task, which takes seconds; here it is compiled once.
param([string]$AnsibleUtils)

$ErrorActionPreference = 'Stop'
Import-Module "$AnsibleUtils/powershell/Ansible.ModuleUtils.AddType.psm1"
$sources = Get-Item "$AnsibleUtils/csharp/Ansible.Basic.cs", "$AnsibleUtils/csharp/Ansible.Secrets.cs" -ErrorAction Ignore
Add-CSharpType -References @($sources | ForEach-Object { [IO.File]::ReadAllText($_) })

while ($line = [Console]::In.ReadLine()) {
    $request = ConvertFrom-Json $line -AsHashtable -DateKind String
    $env:STAND_IN = $request.folder
    $shell = [PowerShell]::Create([InitialSessionState]::CreateDefault2())
    $shell.Runspace.SessionStateProxy.SetVariable('ErrorActionPreference', 'Stop')
    $shell.Runspace.SessionStateProxy.SetVariable('complex_args', $request.arguments)
    $null = $shell.AddScript('[Ansible.Basic.AnsibleModule]::WriteLine = { param($text) $global:answer = $text }').AddStatement()
    foreach ($name in $request.utils.Keys) {
        $null = $shell.AddScript('param($n, $s) New-Module -Name $n ([scriptblock]::Create($s)) | Import-Module -Global -DisableNameChecking')
        $null = $shell.AddArgument($name).AddArgument($request.utils[$name]).AddStatement()
    }
    $crash = try { $null = $shell.AddScript($request.script).Invoke(); "$($shell.Streams.Error)" } catch { "$_" }
    $answer = $shell.Runspace.SessionStateProxy.GetVariable('answer')
    if ($crash -or -not $answer) { $answer = ConvertTo-Json -Compress @{ failed = $true; msg = "Unhandled exception: $crash" } }
    [Console]::Out.WriteLine($answer)
    $shell.Dispose()
}
