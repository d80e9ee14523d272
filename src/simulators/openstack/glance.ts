import { Hono } from "hono";
import type { Cloud, Image } from "./model.js";
import { plainError, refuse } from "./refusal.js";
import { afterMarkerById, pageOf, sameText } from "./wire.js";

export const IMAGE_BYTES = 2 ** 20;

export function imagesNamed(cloud: Cloud, name: string | undefined): Image[] {
  return cloud.images.filter((image) => name === undefined || sameText(image.name, name));
}

function imageView(image: Image): object {
  const format = { disk_format: "raw", container_format: "bare", size: IMAGE_BYTES, virtual_size: IMAGE_BYTES };
  return { ...image, ...format, visibility: "public", min_ram: 0, tags: [], self: `/v2/images/${image.id}` };
}

export function glance(cloud: Cloud): Hono {
  return new Hono()
    .get("/images", (c) => {
      const { name, status } = c.req.query();
      const images = imagesNamed(cloud, name).filter((image) => status === undefined || image.status === status);
      const { items, next } = pageOf(c, afterMarkerById(c, images), cloud.settings.pageSize ?? 25);
      // Unlike the other services' links, Glance's `next` is relative to the endpoint.
      return c.json({
        images: items.map(imageView),
        first: "/v2/images",
        ...(next && { next: `/v2/images${next.search}` }),
      });
    })
    .get("/images/:id", (c) => {
      const image = cloud.images.find(({ id }) => id === c.req.param("id"));
      return c.json(imageView(image ?? refuse(plainError(404, `No image found with ID ${c.req.param("id")}`))));
    });
}
