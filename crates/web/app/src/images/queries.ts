import { queryOptions } from "@tanstack/react-query";

import { allOf, api, bodyOf } from "../api/client";

export const imagesQuery = queryOptions({
  queryKey: ["images"],
  queryFn: () => allOf((query) => api.GET("/api/v1/images", { params: { query } })),
});

export const imageSupportQuery = queryOptions({
  queryKey: ["image-support"],
  queryFn: () => bodyOf(api.GET("/api/v1/image-support")),
  staleTime: Infinity,
});
