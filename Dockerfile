# The sidecar: one static binary, the module and CA certificates.
#
#   docker build -t example.com/team/revkeeper:v0.1.0 .
#   docker build --target files --output dist .      only the binary and the module

# Alpine's Rust links musl statically.
FROM rust:1.95-alpine AS build
RUN apk add --no-cache make musl-dev
WORKDIR /source
COPY . .
RUN make build

FROM scratch AS files
COPY --from=build /source/dist/revkeeper /source/dist/annotated-policy.wasm /

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /source/LICENSE /source/Cargo.lock /source/dist/revkeeper /
COPY --from=build /source/dist/annotated-policy.wasm /policy.wasm
# By number, so that the kubelet can check runAsNonRoot.
USER 65532:65532
# With no libraries in the image, a binary that is not static fails the build here.
RUN ["/revkeeper", "--version"]
EXPOSE 8080
ENTRYPOINT ["/revkeeper"]
CMD ["run", "--listen=0.0.0.0:8080", "--policy=/policy.wasm"]
