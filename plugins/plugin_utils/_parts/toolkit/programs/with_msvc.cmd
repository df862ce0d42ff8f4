@echo off
rem Runs its arguments with one MSVC toolset. Left alone, nvcc would take the headers of the newest.
call "%GPULAB_VCVARS%" x64 -vcvars_ver=%GPULAB_TOOLSET% >nul || exit /b 1
%*
