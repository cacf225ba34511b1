# The default image of boxes: Debian, with what an agent expects to find.
#   docker build --tag rowhouse-box deploy/box
# On the native backend, `rowhouse image build` makes the same.
#
# An agent is not root and cannot change these files, so add here whatever it needs from apt. Rowhouse brings its
# own user, entrypoint and certificates.

# Debian's own Node is too old for its `fetch` to use a proxy.
FROM node:24-trixie-slim
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
      build-essential bzip2 ca-certificates chromium curl file fonts-dejavu-core fonts-liberation fonts-noto-cjk \
      fonts-noto-color-emoji git jq less nano openbox pkg-config poppler-utils procps python-is-python3 python3 \
      python3-dev python3-pip python3-venv ripgrep rsync sqlite3 tigervnc-standalone-server tzdata unzip wget \
      xterm xz-utils zip \
 && rm -rf /var/lib/apt/lists/*

# `pip install` and `npm install --global` go to the home, which lasts. As the system's packages are read-only,
# pip has none to break.
ENV PIP_BREAK_SYSTEM_PACKAGES=1
ENV NPM_CONFIG_PREFIX=/home/agent/.local
