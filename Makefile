LINT_VERSION := v2.15.0
LINT := .cache/golangci-lint-$(LINT_VERSION)/golangci-lint
GEN_VERSION := v0.23.0
GEN := .cache/controller-gen-$(GEN_VERSION)/controller-gen
NFPM_VERSION := v2.48.0
NFPM := .cache/nfpm-$(NFPM_VERSION)/nfpm
CRANE_VERSION := v0.22.1
CRANE := .cache/crane-$(CRANE_VERSION)/crane
SANITY_VERSION := v5.7.0
SANITY := .cache/csi-sanity-$(SANITY_VERSION)/csi-sanity
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
SANDBOX := bin/enter -copy bin/keelson:/sandbox/bin/keelson

export CGO_ENABLED := 0
# For every build, so that they share one cache.
export GOFLAGS := $(shell go env GOFLAGS) -trimpath
BUILD := go build -ldflags '-s -w -X keelson.dev/keelson/internal/cli.version=$(VERSION) -X keelson.dev/keelson/internal/rbd.version=$(VERSION)'
IMAGE_TAG ?= $(shell sed -n 's/^appVersion: //p' charts/keelson/Chart.yaml)
ARCH ?= $(shell go env GOARCH)

.PHONY: build images rbd-image dist push crane demo cluster-demo sandbox test lint generate e2e fuzz bench bench-host bench-dns bench-fleet bench-node clean

build:
	$(BUILD) -o bin/ ./cmd/keelson ./test/sandbox/enter
	ln -sf keelson bin/kubectl-keelson

# Writes an archive of each image to dist/. dnsmasq comes from DEBIAN_ROOT, a Debian tree of the same architecture.
DEBIAN_ROOT ?= /
IMAGES := dist
images:
	@test "$(DEBIAN_ROOT)" != / || test/need.sh images
	GOOS=linux GOARCH=$(ARCH) $(BUILD) -o $(IMAGES)/ ./cmd/keelson ./cmd/keelson-controller ./cmd/keelson-dns
	go run ./tools/image -arch $(ARCH) -program $(IMAGES)/keelson -tag keelson:$(IMAGE_TAG) -o $(IMAGES)/keelson.tar
	go run ./tools/image -arch $(ARCH) -program $(IMAGES)/keelson-controller -tag keelson-controller:$(IMAGE_TAG) -user 65532 -o $(IMAGES)/keelson-controller.tar
	go run ./tools/image -arch $(ARCH) -program $(IMAGES)/keelson-dns -with /usr/sbin/dnsmasq -root $(DEBIAN_ROOT) -tag keelson-dns:$(IMAGE_TAG) -user 65532 -o $(IMAGES)/keelson-dns.tar

# The same for keelson-rbd, with Ceph's client.
rbd-image:
	@test "$(DEBIAN_ROOT)" != / || test/need.sh rbd-image
	GOOS=linux GOARCH=$(ARCH) $(BUILD) -o $(IMAGES)/ ./cmd/keelson-rbd
	go run ./tools/image -arch $(ARCH) -program $(IMAGES)/keelson-rbd -with "$$(grep -v '^#' cmd/keelson-rbd/image.txt)" -root $(DEBIAN_ROOT) \
		-tag keelson-rbd:$(IMAGE_TAG) -o $(IMAGES)/keelson-rbd.tar

# Writes a release to dist/. install.yaml pulls from REGISTRY, and the krew manifest downloads from DOWNLOADS.
DOWNLOADS ?= file://$(abspath dist)
dist: build $(NFPM)
	@test/need.sh dist
	@RELEASE='$(IMAGE_TAG)' VERSION='$(VERSION)' REGISTRY='$(REGISTRY)' DOWNLOADS='$(DOWNLOADS)' NFPM='$(abspath $(NFPM))' packaging/dist.sh

# PUSH_FLAGS=--insecure allows a registry with no TLS.
push: $(CRANE)
	@test -n '$(REGISTRY)' || { echo "usage: make push REGISTRY=registry.example.com/platform" >&2; exit 1; }
	@RELEASE='$(IMAGE_TAG)' REGISTRY='$(REGISTRY)' CRANE='$(abspath $(CRANE))' packaging/push.sh $(PUSH_FLAGS)

crane: $(CRANE)

$(NFPM):
	GOFLAGS=-trimpath GOBIN=$(abspath $(@D)) go install github.com/goreleaser/nfpm/v2/cmd/nfpm@$(NFPM_VERSION)

$(CRANE):
	GOFLAGS=-trimpath GOBIN=$(abspath $(@D)) go install github.com/google/go-containerregistry/cmd/crane@$(CRANE_VERSION)

$(SANITY):
	GOFLAGS=-trimpath GOBIN=$(abspath $(@D)) go install github.com/kubernetes-csi/csi-test/v5/cmd/csi-sanity@$(SANITY_VERSION)

cluster-demo: images
	@test/cluster-demo.sh

demo: build
	@$(SANDBOX) -copy examples/demo.yaml -copy test/demo.sh bash demo.sh

# A root shell on a throw-away host, with keelson and the examples.
sandbox: build
	@$(SANDBOX) -copy examples

test: lint
	@test/need.sh test
	KUBEBUILDER_ASSETS="$$(test/kube.sh)" go test -count=1 -parallel 3 ./...

lint: $(LINT) $(GEN)
	@rm -rf .cache/generated .cache/reference
	@go run ./tools/reference -docs .cache/reference
	@$(GEN) object crd paths=./api/... output:dir=.cache/generated
	@diff -u api/v1/zz_generated.deepcopy.go .cache/generated/zz_generated.deepcopy.go && \
		diff -ru -x '*.go' charts/keelson/crd .cache/generated && diff -ru docs/reference .cache/reference || { echo "Run make generate."; exit 1; }
	go vet -tags e2e ./...
	GOOS=darwin go vet ./cmd/keelson
	GOOS=windows go vet ./cmd/keelson
	$(LINT) run

$(LINT):
	GOFLAGS=-trimpath GOBIN=$(abspath $(@D)) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

# Writes the CRDs, the deep-copy methods and the reference.
generate: $(GEN)
	$(GEN) object crd paths=./api/... output:crd:dir=charts/keelson/crd
	go run ./tools/reference -docs docs/reference

$(GEN):
	GOFLAGS=-trimpath GOBIN=$(abspath $(@D)) go install sigs.k8s.io/controller-tools/cmd/controller-gen@$(GEN_VERSION)

e2e: build $(if $(filter rbd,$(SUITE)),rbd-image $(SANITY),images)
	@test -d "test/e2e/$(SUITE)" -a -n "$(SUITE)" || { echo "usage: make e2e SUITE=NAME, where NAME is one of:" $$(ls test/e2e); exit 1; }
	CSI_SANITY=$(abspath $(SANITY)) go test -tags e2e -count=1 -v -timeout 90m -p 1 ./test/e2e/$(SUITE)/... $(E2E_FLAGS)
	@[ "$(SUITE)$(if $(E2E_FLAGS),-some)" != host ] || go test -tags e2e -count=1 -timeout 90m ./internal/kinds/packages

FUZZ_TIME ?= 20s
fuzz:
	test/fuzz.sh $(FUZZ_TIME)

# PART=host, dns, fleet or node runs one part.
PART ?= host dns fleet node
.NOTPARALLEL:
bench: $(addprefix bench-,$(PART))

bench-host: build
	@test/need.sh bench
	go run ./test/bench $(BENCH_FLAGS)

bench-dns:
	@test/need.sh bench
	$(BUILD) -o bin/ ./cmd/keelson-dns
	go run ./test/bench/dns

bench-fleet: build
	$(BUILD) -o bin/ ./cmd/keelson-controller
	go test -tags e2e -count=1 -v -timeout 90m -parallel 1 -run TestFleetFigures ./test/cluster

bench-node: build images
	go test -tags e2e -count=1 -v -timeout 90m -p 1 ./test/bench/node ./test/bench/vm

clean:
	rm -rf bin dist .cache
