# Private: gives the installers the logins that the plan lacks. Only administrators can look into their processes.

function Add-LoginToText([string]$Text, [string[]]$Logins) {
    foreach ($url in $Logins) {
        $bare = [regex]::Escape(($url -replace '^(\w+://)[^/]*@', '$1'))
        $Text = $Text -creplace "$bare(?!\S)", $url.Replace('$', '$$')
    }
    $Text
}

function Add-Login([Collections.IDictionary]$Plan, [string[]]$Logins, [string]$Proxy) {
    # A copy, since the module's result repeats its arguments.
    $copy = @{}
    foreach ($name in $Plan.Keys) { $copy[$name] = $Plan[$name] }
    $copy.steps = @(foreach ($step in $Plan.steps) {
            $environment = @{}
            foreach ($name in $step.environment.Keys) { $environment[$name] = Add-LoginToText $step.environment[$name] $Logins }
            if ($Proxy) { $environment.http_proxy = $environment.https_proxy = $Proxy }
            $command = @(foreach ($word in $step.command) { Add-LoginToText $word $Logins })
            @{ purpose = $step.purpose; command = $command; environment = $environment }
        })
    $copy
}

Export-ModuleMember -Function Add-Login
