# Run `npm run build` first. DRIVER_IMAGE is where you have put the mcm-driver image.
ARG DRIVER_IMAGE
FROM $DRIVER_IMAGE
COPY dist/provider.mjs /providers/toycloud.mjs
ENV MCM_DRIVER_PROVIDER_MODULES=/providers/toycloud.mjs
