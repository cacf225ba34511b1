// A browser hands over a folder as a list of files, and the server takes it as a zip. This packs one, uncompressed.

export interface ZipEntry {
  path: string;
  bytes: Uint8Array<ArrayBuffer>;
}

const CRC_TABLE = Uint32Array.from({ length: 256 }, (_, byte) => {
  let crc = byte;
  for (let bit = 0; bit < 8; bit++) crc = crc & 1 ? 0xedb88320 ^ (crc >>> 1) : crc >>> 1;
  return crc;
});

function crc32(bytes: Uint8Array): number {
  return ~bytes.reduce((crc, byte) => (CRC_TABLE[(crc ^ byte) & 0xff] ?? 0) ^ (crc >>> 8), ~0) >>> 0;
}

const u16 = (value: number) => [value & 0xff, (value >>> 8) & 0xff];
const u32 = (value: number) => [...u16(value), ...u16(value >>> 16)];
const zeros = (count: number) => Array<number>(count).fill(0);

const VERSION = u16(20);
const NAMES_IN_UTF8 = u16(1 << 11);
const UNCOMPRESSED = u16(0);
const START_OF_1980 = [...u16(0), ...u16(0x21)];

export function zip(entries: ZipEntry[]): Blob {
  const contents: Uint8Array<ArrayBuffer>[] = [];
  const index: number[] = [];
  let offset = 0;
  for (const { path, bytes } of entries) {
    const name = [...new TextEncoder().encode(path)];
    const sizes = [u32(crc32(bytes)), u32(bytes.length), u32(bytes.length), u16(name.length), u16(0)].flat();
    const shared = [VERSION, NAMES_IN_UTF8, UNCOMPRESSED, START_OF_1980, sizes].flat();
    const header = [u32(0x04034b50), shared, name].flat();
    contents.push(Uint8Array.from(header), bytes);
    // The zeros: no comment, the first disk, and no attributes.
    index.push(...u32(0x02014b50), ...VERSION, ...shared, ...zeros(10), ...u32(offset), ...name);
    offset += header.length + bytes.length;
  }
  const count = u16(entries.length);
  const end = [u32(0x06054b50), zeros(4), count, count, u32(index.length), u32(offset), u16(0)].flat();
  return new Blob([...contents, Uint8Array.from(index), Uint8Array.from(end)]);
}
