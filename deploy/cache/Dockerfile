# A cache that is baked into an image. The build's folder holds gpuwhy, and exports/ with one export for each driver and kind of GPU.
ARG APP=my-app
FROM ${APP}
COPY gpuwhy /usr/local/bin/gpuwhy
COPY --chmod=755 exports/ /cuda-cache/
ENTRYPOINT ["gpuwhy", "run", "--cache-from", "/cuda-cache", "--"]
CMD ["/opt/app/bin/app"]
