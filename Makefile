LINT_VERSION := v2.15.0
LINT := .cache/golangci-lint-$(LINT_VERSION)/golangci-lint
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
SANDBOX := bin/enter -copy bin/keelson:/sandbox/bin/keelson

export CGO_ENABLED := 0

.PHONY: build demo sandbox test lint e2e bench clean

build:
	go build -trimpath -ldflags '-X keelson.dev/keelson/internal/cli.version=$(VERSION)' -o bin/ ./cmd/keelson ./test/sandbox/enter

demo: build
	@$(SANDBOX) -copy examples/demo.yaml -copy test/demo.sh bash demo.sh

# A root shell on a throw-away host, with keelson and the examples.
sandbox: build
	@$(SANDBOX) -copy examples

test: lint
	@test/need.sh test
	go test -count=1 ./...

lint: $(LINT)
	go vet -tags e2e ./...
	GOOS=darwin go vet ./cmd/...
	GOOS=windows go vet ./cmd/...
	$(LINT) run

$(LINT):
	GOBIN=$(abspath $(@D)) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

e2e: build
	@test -d "test/e2e/$(SUITE)" -a -n "$(SUITE)" || { echo "usage: make e2e SUITE=NAME, where NAME is one of:" $$(ls test/e2e); exit 1; }
	go test -tags e2e -count=1 -v -timeout 60m ./test/e2e/$(SUITE)

bench: build
	@test/need.sh bench
	go run ./test/bench $(BENCH_FLAGS)

clean:
	rm -rf bin .cache
