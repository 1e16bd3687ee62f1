#!/usr/bin/env bash
# Prints a folder that holds etcd, kube-apiserver, kubectl and helm, getting them first if need be.
# They come from $KUBEBUILDER_ASSETS, the cache, conda-forge or Go, in that order of preference.
set -euo pipefail

KUBERNETES=1.34
HELM=v4.2.0
SETUP_ENVTEST=v0.25.3
SERVER=(etcd kube-apiserver kubectl)

die() { echo "kube.sh: $*" >&2; exit 1; }
holds() { # FOLDER PROGRAM...
  local dir=$1 program; shift
  for program; do [[ -f $dir/$program && -x $dir/$program ]] || return 1; done
}
answer_if_whole() { if holds "$1" "${SERVER[@]}" helm; then cd "$1"; pwd -P; exit; fi; }

cache=${XDG_CACHE_HOME:-$HOME/.cache}/keelson
dir=$cache/kube-$KUBERNETES
assets=${KUBEBUILDER_ASSETS:-}
if [[ -n $assets ]]; then
  holds "$assets" "${SERVER[@]}" || die "KUBEBUILDER_ASSETS ($assets) must hold ${SERVER[*]}"
  answer_if_whole "$assets"
  # envtest's folders have no helm and are read-only, so helm joins a copy, named after what it copies.
  assets=$(cd "$assets" && pwd -P)
  dir=$cache/assets-$(stat -Lc '%n %s %Y' "${SERVER[@]/#/$assets/}" | cksum | cut -d' ' -f1)
fi
answer_if_whole "$dir"

mkdir -p "$cache"
if command -v flock >/dev/null; then # Test packages run side by side, and one download is enough.
  exec 9<"$cache"
  flock 9
  answer_if_whole "$dir"
fi
work=$(realpath "$(mktemp -d "$cache/fetch.XXXXXX")")
trap 'chmod -R u+w "$work"; rm -rf "$work"' EXIT
mkdir "$work/out"

# Real files, not links, because the tests copy them into a sandbox.
take() { # FOLDER PROGRAM...
  local from=$1 program; shift
  for program; do install -m 755 "$from/$program" "$work/out/" || return; done
}

from_conda() {
  local packages=(kubernetes-helm) programs=(helm)
  if [[ -z $assets ]]; then
    packages+=("kubernetes-server=$KUBERNETES" "kubernetes-client=$KUBERNETES" etcd)
    programs+=("${SERVER[@]}")
  fi
  "$(dirname "$0")/lab/conda.sh" "$work/conda" "${packages[@]}" && take "$work/conda/bin" "${programs[@]}"
}

from_go() {
  local found
  echo "Using Go instead" >&2
  if [[ -z $assets ]]; then
    GOBIN=$work go install "sigs.k8s.io/controller-runtime/tools/setup-envtest@$SETUP_ENVTEST" &&
      found=$("$work/setup-envtest" use "$KUBERNETES.x" --bin-dir "$work/envtest" --print path) &&
      take "$found" "${SERVER[@]}" || return
  fi
  CGO_ENABLED=0 GOBIN=$work/out go install "helm.sh/helm/v4/cmd/helm@$HELM"
}

if [[ -n $assets ]]; then take "$assets" "${SERVER[@]}"; fi
echo "Filling $dir" >&2
from_conda || from_go ||
  die "could not get the programs: install micromamba, or set KUBEBUILDER_ASSETS to a folder with ${SERVER[*]} and helm"
rm -rf "$dir"
mv "$work/out" "$dir"
answer_if_whole "$dir"
die "$dir is incomplete"
