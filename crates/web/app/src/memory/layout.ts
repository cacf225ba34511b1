// Places a graph's nodes so that joined ones are close and no two names overlap. It uses no chance, so a graph
// looks the same each time.

export interface Point {
  x: number;
  y: number;
}

interface Edge {
  from: number;
  to: number;
}

/** The room that a node and its name need. */
export const NODE = { width: 130, height: 52 };

const ROUNDS = 250;
const EDGE_LENGTH = 90;
const GRAVITY = 0.4;
const GOLDEN_ANGLE = 2.4;

/** The centres of the nodes, all of which fit in a picture of that width and height. */
export function layOut(count: number, edges: Edge[]) {
  const points = Array.from({ length: count }, (_, index) => {
    const radius = EDGE_LENGTH * Math.sqrt(index);
    return { x: radius * Math.cos(index * GOLDEN_ANGLE), y: radius * Math.sin(index * GOLDEN_ANGLE) };
  });
  const neighbours = points.map((_, index) => {
    const ends = edges.map(({ from, to }) => (from === index ? to : to === index ? from : -1));
    return new Set(ends.map((end) => points[end]));
  });
  for (let round = ROUNDS; round > 0; round--) {
    points.forEach((point, index) =>
      settle(point, points, neighbours[index], (EDGE_LENGTH * round) / ROUNDS),
    );
  }
  for (let round = 0; round < ROUNDS && separate(points); round++);

  const [xs, ys] = [points.map(({ x }) => x), points.map(({ y }) => y)];
  const [left, top] = [Math.min(...xs) - NODE.width / 2, Math.min(...ys) - NODE.height / 2];
  return {
    points: points.map(({ x, y }) => ({ x: x - left, y: y - top })),
    width: Math.max(...xs) - left + NODE.width / 2,
    height: Math.max(...ys) - top + NODE.height,
  };
}

/** All nodes repel each other, edges pull, and the centre keeps loose parts near. */
function settle(point: Point, all: Point[], joined: Set<Point | undefined> | undefined, most: number) {
  let [x, y] = [-point.x * GRAVITY, -point.y * GRAVITY];
  for (const other of all) {
    const [dx, dy] = [point.x - other.x, point.y - other.y];
    const distance = Math.max(Math.hypot(dx, dy), 1);
    const push = (EDGE_LENGTH / distance) ** 2 - (joined?.has(other) ? distance / EDGE_LENGTH / 2 : 0);
    x += dx * push * Math.min(1, (2 * EDGE_LENGTH) / distance);
    y += dy * push * Math.min(1, (2 * EDGE_LENGTH) / distance);
  }
  const scale = Math.min(0.3, most / (Math.hypot(x, y) || 1));
  point.x += x * scale;
  point.y += y * scale;
}

/** Moves overlapping nodes apart by the shortest way. Says whether there were any. */
function separate(points: Point[]) {
  let moved = false;
  points.forEach((one, index) => {
    for (const other of points.slice(index + 1)) {
      const overlap = {
        x: NODE.width - Math.abs(one.x - other.x),
        y: NODE.height - Math.abs(one.y - other.y),
      };
      if (overlap.x <= 0 || overlap.y <= 0) continue;
      const axis = overlap.x < overlap.y ? "x" : "y";
      const step = (overlap[axis] / 2 + 1) * (one[axis] < other[axis] ? -1 : 1);
      one[axis] += step;
      other[axis] -= step;
      moved = true;
    }
  });
  return moved;
}
