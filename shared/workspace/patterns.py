"""The files that are no part of a change, as ignore patterns."""

HUGE_BYTES = 50 * 1024 * 1024  # GitHub warns of a file from this size, and refuses one of twice that

# Never committed, and never worth a word.
CACHES = (
    *("__pycache__", "*.py[co]", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".coverage"),
    *("*.egg-info", ".eslintcache", ".DS_Store"),
)
DEPENDENCIES = (
    "node_modules",
    ".pnpm-store",
    "bower_components",
    ".venv",
    ".tox",
    ".nox",
    ".direnv",
    ".gradle",
    "**/vendor/bundle",
)
_EXAMPLES = ("example", "sample", "template", "dist", "defaults")
SECRETS = (
    *(".env", ".env.*", "*.env", *(f"!.env*.{kind}" for kind in _EXAMPLES), *(f"!*{kind}.env" for kind in _EXAMPLES)),
    *("id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "*.p12", "*.pfx", ".netrc", ".pypirc", ".git-credentials"),
    *("*.jks", ".pgpass", "**/.aws/credentials", "**/.kube/config", "**/.docker/config.json"),
)
# So is a new file with a line that matches this extended regular expression: a private key, or npm's token.
SECRET_LINE = r"^-----BEGIN [A-Z ]*PRIVATE KEY( BLOCK)?-----.?$|^//[^ ]*:_authToken ?= ?[A-Za-z0-9_-]{16}"
# A new file that matches is sent back once, and then left out.
REFUSED = (*DEPENDENCIES, *SECRETS)

# Uncommitted files that match can be made again, so they keep no workspace from being removed.
DISPOSABLE = (*CACHES, *DEPENDENCIES)
# The same holds for these, where git ignores them. The folders count only at the top, or beside a manifest.
OUTPUT_FILES = ("*.o", "*.so", "*.class", "*.log", "*.tsbuildinfo", ".coverage.*", "coverage.xml")
OUTPUT_FOLDERS = (
    *("dist", "target", "coverage", "htmlcov", ".nyc_output", ".next", ".nuxt", ".turbo", ".cache", ".parcel-cache"),
)
MANIFESTS = ("*/package.json", "*/pyproject.toml", "*/setup.py", "*/Cargo.toml", "*/go.mod", "*/pom.xml")
