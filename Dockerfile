# Outside a release, GitHub rebuilds this for every job, so it pulls one image and compiles nothing native.
# Python is Debian's: the python image ships its standard library without bytecode, which slows each start.
ARG NODE_IMAGE=node:26-trixie-slim
FROM ${NODE_IMAGE} AS build

RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
      -o Dpkg::Options::=--force-unsafe-io binutils ca-certificates git python3 python3-pip-whl

# For repos that name no version. One in `packageManager` is fetched when the job runs.
RUN npm install --global --prefix /usr/local --force --loglevel=error --ignore-scripts --no-audit --no-fund \
      pnpm@10.34.11 yarn@1.22.22

# The action starts as root, as GitHub requires, and runs the repo's code as this user.
# The runner mounts its folders under /github and the Docker socket under /run, so both are closed to it.
RUN groupadd --gid 54917 sandbox \
 && useradd --uid 54917 --gid sandbox --no-log-init --no-create-home sandbox \
 && mkdir --mode 700 /github \
 && chmod 700 /run

# An install that holds a registry token runs as a second user, which runs none of the repo's code.
# Package managers read settings from every folder above a project, so the work is not done under /tmp.
RUN groupadd --gid 54918 installer \
 && useradd --uid 54918 --gid installer --no-log-init --no-create-home installer \
 && mkdir --mode 711 /var/lib/dengine

COPY requirements.lock /opt/dengine/
RUN python3 -m venv --without-pip /opt/dengine \
 && PYTHONPATH="$(echo /usr/share/python-wheels/pip-*.whl)" /opt/dengine/bin/python -m pip install \
      --quiet --no-cache-dir --no-compile --no-deps --only-binary :all: \
      --require-hashes --requirement /opt/dengine/requirements.lock

# Copied, not built: a build would fetch a backend that the lock file does not hash.
COPY pyproject.toml /opt/dengine/src/
COPY dengine_action /opt/dengine/src/dengine_action
RUN cd /opt/dengine/lib/python3*/site-packages \
 && echo /opt/dengine/src > dengine_action.pth \
 && mkdir dengine_action.dist-info \
 && sed -n 's/^name = "\(.*\)"/Name: \1/p; s/^version = "\(.*\)"/Version: \1/p' /opt/dengine/src/pyproject.toml \
      > dengine_action.dist-info/METADATA \
 && python3 -m compileall -q -j 0 -x /pygments/lexers/ /opt/dengine/lib /opt/dengine/src \
 && printf '#!/opt/dengine/bin/python -I\nimport dengine_action.__main__\n' > /usr/local/bin/dengine \
 && chmod 755 /usr/local/bin/dengine

COPY scripts/trim-image /tmp/
RUN sh /tmp/trim-image

# One new layer, since a file that is removed from the base's layers would still be pulled.
FROM scratch
COPY --from=build / /
ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin LANG=C.UTF-8 \
    DENGINE_SANDBOX_UID=54917 DENGINE_INSTALL_UID=54918 TMPDIR=/var/lib/dengine
ENTRYPOINT ["dengine", "action"]
