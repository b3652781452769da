# The oldest supported Go, and the newest, which compiles the files tagged go1.27.
# The go command downloads whichever is not installed.
GO_OLD := go1.26.8
GO_NEW := go1.27.3

LINT_VERSION := v2.15.0
LINT         := $(CURDIR)/.bin/$(LINT_VERSION)/golangci-lint

# Each platform compiles every dependency again, so the default has each system and each
# architecture once.
PLATFORMS ?= linux/amd64 darwin/arm64 windows/amd64
FUZZTIME  ?= 2000x

MODULES = $(sort $(patsubst %/go.mod,%,$(shell find . -name go.mod -not -path '*/.*' -not -path '*/testdata/*')))

# $(call each-module,COMMAND) runs COMMAND in every module and stops at the first failure.
each-module = @for module in $(MODULES); do echo "== $$module: $(1)"; (cd $$module && $(1)) || exit; done

.PHONY: run library test lint cross fuzz bench

run: library
	go run ./examples/quickstart $(ARGS)

library:
	go run ./driver/embedded/install

test: library
	$(call each-module,GOTOOLCHAIN=$(GO_OLD) go test $(ARGS) ./...)
	$(call each-module,GOTOOLCHAIN=$(GO_NEW) go test -race $(ARGS) ./...)

# With -race, the checks on the newer Go reuse what `make test` compiled.
lint: $(LINT)
	@unformatted=$$("$$(GOTOOLCHAIN=$(GO_NEW) go env GOROOT)/bin/gofmt" -l .) || exit; \
		test -z "$$unformatted" || { echo "run gofmt on:" $$unformatted; exit 1; }
	$(call each-module,GOTOOLCHAIN=$(GO_OLD) go vet ./...)
	$(call each-module,GOTOOLCHAIN=$(GO_NEW) go vet -race ./...)
	$(call each-module,GOTOOLCHAIN=$(GO_NEW) GOFLAGS=-race $(LINT) run --config $(CURDIR)/.golangci.yml)

# The linter understands no Go newer than the one that built it.
$(LINT):
	GOTOOLCHAIN=$(GO_NEW) GOBIN=$(@D) go install -gcflags=all=-dwarf=false -ldflags='-s -w' \
		github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

cross:
	GOTOOLCHAIN=$(GO_OLD) .ci/cross $(PLATFORMS)

fuzz:
	$(call each-module,GOTOOLCHAIN=$(GO_OLD) $(CURDIR)/.ci/fuzz $(FUZZTIME))

bench:
	cd internal/bench && GOTOOLCHAIN=$(GO_NEW) go run . $(ARGS)
