# From the root of the clone: docker build -f deploy/kubernetes/Dockerfile -t gpuwhy .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /gpuwhy ./cmd/gpuwhy

# gpuwhy and the driver's libraries need glibc, so neither scratch nor Alpine will do.
# The image has nothing of NVIDIA's: the runtime brings in the host's driver.
FROM debian:13-slim
COPY --from=build /gpuwhy /usr/local/bin/gpuwhy
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility HOME=/tmp
USER 65534:65534
ENTRYPOINT ["gpuwhy"]
