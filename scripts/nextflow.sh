#!/usr/bin/env bash
# Leaves a launcher at .venv/bin/nextflow, for the Nextflow on the path or else for the engine
# from Maven Central, and the nf-core tools in build/nf-core.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/apt.sh

launcher=$PWD/.venv/bin/nextflow
engine=$PWD/build/nextflow
nf_core=nf-core==4.2.1

installed_nextflow() {
  local found
  while read -r found; do
    if [[ ! "$found" -ef "$launcher" ]] && "$found" -version &>/dev/null; then
      echo "$found"
      return
    fi
  done < <(type -ap nextflow)
}

fetch_engine() {
  command -v java >/dev/null || apt_install default-jre-headless
  cmp -s nextflow/engine/pom.xml "$engine/pom.xml" && return
  command -v mvn >/dev/null || apt_install maven
  echo "Fetching Nextflow from Maven Central" >&2
  rm -rf "$engine"
  mvn --batch-mode --quiet --file nextflow/engine/pom.xml -DoutputDirectory="$engine/lib" \
    org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies
  cp nextflow/engine/pom.xml "$engine"
}

# Tasks that run outside a container find scituna-bridge beside the launcher.
write_launcher() {
  printf '#!/usr/bin/env bash\nexport PATH=%q:$PATH\nexec %s"$@"\n' \
    "$(dirname "$launcher")" "$(printf '%q ' "$@")" >"$launcher"
  chmod +x "$launcher"
}

install_nf_core() {
  [[ "$(cat build/nf-core/installed 2>/dev/null)" == "$nf_core $PWD" ]] && return
  echo "Installing the nf-core tools in build/nf-core" >&2
  .venv/bin/python -m venv --clear build/nf-core
  build/nf-core/bin/pip install --quiet --no-compile "$nf_core"
  echo "$nf_core $PWD" >build/nf-core/installed
}

[[ -x .venv/bin/python ]] || scripts/setup.sh
command -v ps >/dev/null || apt_install procps
command -v git >/dev/null || apt_install git

found=$(installed_nextflow)
if [[ -n "$found" ]]; then
  write_launcher "$found"
else
  fetch_engine
  opens=(--add-opens=java.base/{java.{lang,io,nio,net,util{,.regex,.concurrent{.locks,.atomic}},nio.file.spi},sun.nio.{ch,fs}}=ALL-UNNAMED)
  write_launcher env NXF_OFFLINE=true NXF_DISABLE_CHECK_LATEST=true java "${opens[@]}" \
    -Dfile.encoding=UTF-8 -XX:TieredStopAtLevel=1 -XX:+UseSerialGC \
    -cp "$engine/lib/*" nextflow.cli.Launcher
fi
install_nf_core
"$launcher" -v
