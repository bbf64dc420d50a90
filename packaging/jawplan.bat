@echo off
rem Windows: double-click to set up .venv and open jawplan, or drop a scan or a case on this file.
rem "jawplan.bat build" makes the application folder dist\jawplan instead.
setlocal
set "root=%~dp0.."
set "python=%root%\.venv\Scripts\python.exe"

if not exist "%python%" py -3.14 -m venv "%root%\.venv" || goto :no_python
fc /b "%root%\pyproject.toml" "%root%\.venv\installed.toml" >nul 2>nul && goto :ready
echo Installing jawplan and its libraries. The first time takes a few minutes.
"%python%" -m pip install --quiet --constraint "%root%\packaging\constraints.txt" --editable "%root%" || goto :failed
copy /y "%root%\pyproject.toml" "%root%\.venv\installed.toml" >nul

:ready
if "%~1"=="build" goto :build
"%python%" -m jawplan_app.command_line %*
exit /b

:build
cd /d "%root%"
"%python%" -m pip install --quiet pyinstaller || goto :failed
"%python%" -m PyInstaller --noconfirm packaging\jawplan.spec
exit /b

:no_python
echo jawplan needs Python 3.14. Install it from python.org, then try again.
:failed
pause
exit /b 1
