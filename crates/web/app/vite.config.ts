import { gzipSync } from "node:zlib";

import tailwindcss from "@tailwindcss/vite";
import react from "@vitejs/plugin-react";
import { defineConfig, type Plugin } from "vite";

/** Writes `NAME.gz` beside each script and style sheet, for the crate to embed with it. */
function precompress(): Plugin {
  return {
    name: "precompress",
    generateBundle: {
      order: "post",
      handler(_, bundle) {
        for (const file of Object.values(bundle)) {
          if (!/\.(js|css)$/.test(file.fileName)) continue;
          const source = gzipSync(file.type === "chunk" ? file.code : file.source, { level: 9 });
          this.emitFile({ type: "asset", fileName: `${file.fileName}.gz`, source });
        }
      },
    },
  };
}

const server = process.env.ROWHOUSE_URL ?? "http://127.0.0.1:7420";

export default defineConfig({
  plugins: [react(), tailwindcss(), precompress()],
  build: {
    // The CSP allows no `data:` fonts, so nothing is inlined.
    assetsInlineLimit: 0,
    // The budget is for compressed bytes, and the crate's tests hold it.
    chunkSizeWarningLimit: 800,
    reportCompressedSize: false,
    // Left alone, what the first page shares with later ones is cut into a hundred files, which compress badly.
    rolldownOptions: { output: { codeSplitting: { groups: [{ name: "first", tags: ["$initial"] }] } } },
  },
  // `npm run dev` serves the app with hot reloading, in front of a running `rowhouse up`.
  server: { proxy: { "/api": { target: server, ws: true } } },
});
