GO ?= go
GOLANGCI_LINT_VERSION := v2.15.0
GOLANGCI_LINT := $(CURDIR)/bin/golangci-lint-$(GOLANGCI_LINT_VERSION)
MODULES := . integration
PLATFORMS := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
# A count, since Go's fuzzer can take the end of a duration for a failure.
FUZZTIME ?= 100000x

# The race detector needs cgo, and so a C compiler. It doubles a test's time, so it watches
# only the concurrent core, unless RACE=all, as in .ci/run.
CORE := ./runtime ./coord ./backends/file ./backends/internal/remote
CORE_RACE := $(if $(filter 1,$(shell $(GO) env CGO_ENABLED)),-race)
REST_RACE := $(if $(filter all,$(RACE)),-race)
# make lint runs go vet.
TESTFLAGS := -vet=off -timeout 30m

# The path of a program that is on the PATH or in a second place, if it is.
program = $(shell command -v $(1))$(wildcard $(2)/$(1))

.PHONY: demo test test-core test-rest test-servers lint generate check-generated torture fuzz bench dist

# Generate the counter, then race several processes on it.
demo:
	$(GO) generate ./examples/counter
	$(GO) run ./examples/counter/cmd/counter

# The tests, real servers included. The tests on servers mostly wait, so they run
# beside the others, once the libraries that both need are compiled.
test:
	$(if $(CORE_RACE),,@echo "No C compiler: testing without the race detector.")
	$(GO) build ./cmd/...
	$(GO) build $(REST_RACE) ./backends
	@$(MAKE) --no-print-directory --keep-going -j 2 test-servers test-core test-rest

test-core:
	$(GO) test $(TESTFLAGS) $(CORE_RACE) $(CORE)

# Installing syncgen as a user does compiles it three times more, so that is left to .ci/run.
test-rest:
	@$(GO) test $(TESTFLAGS) $(REST_RACE) -skip TestInstall $(filter-out $(shell $(GO) list $(CORE)),$(shell $(GO) list ./...))

test-servers:
	cd integration && $(GO) test $(TESTFLAGS) $(REST_RACE) -count=1 . ./browser ./recipes ./samples/...
	$(if $(call program,initdb,/usr/lib/postgresql/*/bin),,@echo "No PostgreSQL server programs: its tests were skipped.")
	$(if $(SYNCGEN_MYSQLD)$(call program,mariadbd,/usr/sbin),,@echo "No MariaDB server: the MySQL tests were skipped.")
	$(if $(shell command -v chromium || command -v chromium-browser || command -v google-chrome),,@echo "No Chromium: the browser tests were skipped.")

lint: $(GOLANGCI_LINT)
	set -e; for module in $(MODULES); do (cd $$module; $(GO) build ./...; $(GO) vet ./...; $(GOLANGCI_LINT) run ./...); done

$(GOLANGCI_LINT):
	GOBIN=$(CURDIR)/bin $(GO) install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)
	mv bin/golangci-lint $@

generate:
	set -e; for module in $(MODULES); do (cd $$module; $(GO) tool syncgen ./...); done

check-generated:
	set -e; for module in $(MODULES); do (cd $$module; $(GO) tool syncgen -check ./...); done

# The long forms of the fault tests. See docs/guarantees.md.
torture: export SYNCGEN_TORTURE = 1
torture: fuzz
	$(GO) test -timeout 0 -v ./internal/test/simulation -run TestMutants
	$(GO) test -timeout 0 ./internal/test/simulation -run TestSchedules -schedules 50000
	$(GO) test -timeout 0 ./runtime ./backends/... ./gen/internal/footprint
	$(GO) test -timeout 0 ./coord -schedules 500
	cd integration && $(GO) test -timeout 0 .

fuzz:
	set -e; grep -r --include='*_test.go' -o '^func Fuzz[A-Za-z]*' . | while IFS=': ' read -r file _ target; do \
		$(GO) test $$(dirname $$file) -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 100x; \
	done

# Ours beside the peers, on real servers. See docs/performance.md.
bench:
	cd integration && $(GO) test -timeout 0 ./bench -run '^$$' -bench . -benchtime 1x $(BENCHFLAGS)

dist:
	set -e; for platform in $(PLATFORMS); do \
		CGO_ENABLED=0 GOOS=$${platform%/*} GOARCH=$${platform#*/} \
		$(GO) build -trimpath -o dist/$${platform%/*}-$${platform#*/}/ ./cmd/syncgen ./cmd/syncctl; \
	done
