#!/usr/bin/env bash
# Makes a Windows to test in, in the folder given: Wine, Node, Git Bash's shell, git and a taskkill that knows /t.
# It needs micromamba, and Debian's wine, wine64, gcc-mingw-w64-x86-64, libz-mingw-w64-dev and dpkg-dev.
set -euo pipefail
folder=$1
tests=$(cd "$(dirname "$0")/../test/platform" && pwd)
mkdir -p "$folder/bin"
cd "$folder"

[ -f conda/node.exe ] || CONDA_OVERRIDE_WIN=10 micromamba create -q -y -p "$folder/conda" --platform win-64 \
  --override-channels -c conda-forge nodejs=22 m2-bash

if [ ! -f bin/git.exe ]; then
  # The sources are listed here, so that the system's own lists stay as they are.
  mkdir -p apt/lists/partial git
  apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main' 'Identifier: Packages' 'Origin: Debian' | sort -u >apt/sources.list
  apt=(-qq -o "Dir::Etc::SourceList=$folder/apt/sources.list" -o Dir::Etc::SourceParts=/dev/null
    -o "Dir::State::Lists=$folder/apt/lists" -o "Dir::Cache=$folder/apt")
  apt-get "${apt[@]}" update
  (
    cd git
    apt-get "${apt[@]}" source git
    cd git-*/
    sed -i 's/NTSecAPI/ntsecapi/; s/Psapi/psapi/; s/tlHelp32/tlhelp32/' wrapper.c compat/win32/*.c
    make -s -j"$(nproc)" git.exe uname_S=MINGW uname_R=2 MSYSTEM=MINGW64 CFLAGS='-O0 -w' LDFLAGS=-static \
      CC=x86_64-w64-mingw32-gcc AR=x86_64-w64-mingw32-ar RC='x86_64-w64-mingw32-windres -O coff' \
      NO_OPENSSL=1 NO_CURL=1 NO_EXPAT=1 NO_GETTEXT=1 NO_ICONV=1 NEEDS_LIBICONV= USE_LIBPCRE= HAVE_LIBCHARSET_H= USE_NED_ALLOCATOR=
    cp git.exe "$folder/bin"
  )
fi
x86_64-w64-mingw32-gcc "$tests/taskkill.c" -o bin/taskkill.exe

export WINEPREFIX=$folder/prefix WINEDEBUG=-all
[ -d prefix ] || { wineboot -i && winecfg -v win10; }
