# docker build --build-arg ACCELERATOR=cuda -t jaxmorph .      (or cuda13, or tpu)
# The extras bring their libraries as wheels, so the host supplies only the driver.
ARG ACCELERATOR=cuda

# With JAX_PLATFORMS set, the trainer stops where it would have fallen back on the CPU.
FROM python:3.12-slim AS for-tpu
ENV JAX_PLATFORMS=tpu

# GKE mounts the driver in this folder.
FROM python:3.12-slim AS for-cuda
ENV JAX_PLATFORMS=cuda LD_LIBRARY_PATH=/usr/local/nvidia/lib64

FROM for-cuda AS for-cuda13

FROM for-$ACCELERATOR
ARG ACCELERATOR
COPY . /src
RUN pip install --no-cache-dir "/src[$ACCELERATOR]"

ENV PYTHONUNBUFFERED=1
# Not /src, whose jaxmorph/ would shadow the installed package and hide its configs.
WORKDIR /work
ENTRYPOINT ["python", "-m", "jaxmorph.train"]
