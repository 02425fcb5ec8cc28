import java.util.Arrays;
import java.util.Comparator;
import java.util.SplittableRandom;

/**
 * Gravitating bodies. In each step the threads build one octree together, locking the cells that they change, sum up
 * its masses, and walk it for the force on each of their bodies. A thread's bodies start out near each other.
 */
final class BarnesHut extends Program {
    private static final int STEPS = 4;
    private static final double OPENING_ANGLE = 1.0;
    private static final double SOFTENING_SQUARED = 0.05 * 0.05;
    private static final double STEP_TIME = 0.025;

    private static class Node {
        double mass;
        double x;
        double y;
        double z;
    }

    private static final class Body extends Node {
        double vx;
        double vy;
        double vz;
        double ax;
        double ay;
        double az;

        void beAttractedBy(Node other) {
            double dx = other.x - x;
            double dy = other.y - y;
            double dz = other.z - z;
            double squared = dx * dx + dy * dy + dz * dz + SOFTENING_SQUARED;
            double scale = other.mass / (squared * Math.sqrt(squared));
            ax += scale * dx;
            ay += scale * dy;
            az += scale * dz;
        }
    }

    private static final class Cell extends Node {
        final Node[] children = new Node[8];
        final double middleX;
        final double middleY;
        final double middleZ;
        final double width;

        Cell(double width) {
            middleX = middleY = middleZ = 0;
            this.width = width;
        }

        /** Takes its first body here, so that a thread that finds the cell without a lock also finds the body. */
        Cell(Cell parent, int octant, Body first) {
            width = parent.width / 2;
            middleX = parent.middleX + ((octant & 1) - 0.5) * width;
            middleY = parent.middleY + ((octant >> 1 & 1) - 0.5) * width;
            middleZ = parent.middleZ + ((octant >> 2) - 0.5) * width;
            children[octantOf(first)] = first;
        }

        int octantOf(Body body) {
            return (body.x >= middleX ? 1 : 0) | (body.y >= middleY ? 2 : 0) | (body.z >= middleZ ? 4 : 0);
        }

        /** Returns the cell in which to try next, or null if the body has its place. */
        Cell insert(Body body) {
            int octant = octantOf(body);
            if (children[octant] instanceof Cell next) {
                return next;
            }
            synchronized (this) {
                if (children[octant] == null) {
                    children[octant] = body;
                    return null;
                }
                if (children[octant] instanceof Body other) {
                    children[octant] = new Cell(this, octant, other);
                }
                return (Cell) children[octant];
            }
        }

        void sumUp(boolean withChildren) {
            for (Node child : children) {
                if (withChildren && child instanceof Cell cell) {
                    cell.sumUp(true);
                }
                if (child != null) {
                    mass += child.mass;
                    x += child.mass * child.x;
                    y += child.mass * child.y;
                    z += child.mass * child.z;
                }
            }
            x /= mass;
            y /= mass;
            z /= mass;
        }

        void attract(Body body) {
            double dx = x - body.x;
            double dy = y - body.y;
            double dz = z - body.z;
            if (width * width < OPENING_ANGLE * OPENING_ANGLE * (dx * dx + dy * dy + dz * dz)) {
                body.beAttractedBy(this);
                return;
            }
            for (Node child : children) {
                if (child instanceof Cell cell) {
                    cell.attract(body);
                } else if (child != null && child != body) {
                    body.beAttractedBy(child);
                }
            }
        }
    }

    private final double[][] starts;
    private final Body[] bodies;
    private Cell root;
    private double extent;

    BarnesHut(int threads, int count) {
        super(threads);
        SplittableRandom random = new SplittableRandom(1);
        starts = new double[count][];
        Arrays.setAll(starts, i -> plummerPoint(random));
        Arrays.sort(starts, Comparator.comparingLong(BarnesHut::zOrder));
        bodies = new Body[count];
        Arrays.setAll(bodies, i -> new Body());
    }

    private static double[] plummerPoint(SplittableRandom random) {
        double radius = 1 / Math.sqrt(StrictMath.pow(random.nextDouble(1e-6, 0.99), -2.0 / 3) - 1);
        double height = random.nextDouble(-1, 1);
        double angle = random.nextDouble(2 * Math.PI);
        double ring = radius * Math.sqrt(1 - height * height);
        return new double[] {ring * StrictMath.cos(angle), ring * StrictMath.sin(angle), radius * height};
    }

    private static long zOrder(double[] point) {
        long key = 0;
        for (int bit = 19; bit >= 0; bit--) {
            for (int axis = 2; axis >= 0; axis--) {
                key = key << 1 | (long) ((point[axis] + 16) * (1 << 15)) >> bit & 1;
            }
        }
        return key;
    }

    @Override
    void initialize() {
        for (int i = 0; i < bodies.length; i++) {
            Body body = bodies[i];
            body.mass = 1.0 / bodies.length;
            body.x = starts[i][0];
            body.y = starts[i][1];
            body.z = starts[i][2];
            body.vx = -0.1 * body.y;
            body.vy = 0.1 * body.x;
            body.vz = body.ax = body.ay = body.az = 0;
        }
        extent = 0;
    }

    @Override
    void work(int thread) {
        Body[] own = Arrays.copyOfRange(bodies, shareStart(thread, bodies.length), shareStart(thread + 1, bodies.length));
        for (int step = 0; step < STEPS; step++) {
            advance(own);
            barrier();
            if (thread == 0) {
                root = new Cell(2.01 * extent);
            }
            barrier();
            insert(own);
            barrier();
            for (int octant = shareStart(thread, 8); octant < shareStart(thread + 1, 8); octant++) {
                if (root.children[octant] instanceof Cell cell) {
                    cell.sumUp(true);
                }
            }
            barrier();
            if (thread == 0) {
                root.sumUp(false);
            }
            barrier();
            for (Body body : own) {
                body.ax = body.ay = body.az = 0;
                root.attract(body);
            }
            barrier();
        }
    }

    private void advance(Body[] own) {
        double farthest = 0;
        for (Body body : own) {
            body.vx += STEP_TIME * body.ax;
            body.vy += STEP_TIME * body.ay;
            body.vz += STEP_TIME * body.az;
            body.x += STEP_TIME * body.vx;
            body.y += STEP_TIME * body.vy;
            body.z += STEP_TIME * body.vz;
            farthest = Math.max(Math.max(farthest, Math.abs(body.x)), Math.max(Math.abs(body.y), Math.abs(body.z)));
        }
        synchronized (this) {
            extent = Math.max(extent, farthest);
        }
    }

    private void insert(Body[] own) {
        for (Body body : own) {
            Cell cell = root;
            while (cell != null) {
                cell = cell.insert(body);
            }
        }
    }

    /** The tree holds all the mass, and for a sample of bodies its forces are near the exact sums. */
    @Override
    double verify() {
        require(Math.abs(root.mass - 1) < 1e-9, "the tree's mass");
        double error = 0;
        double total = 0;
        for (int i = 0; i < bodies.length; i += 1 + bodies.length / 64) {
            Body exact = new Body();
            exact.x = bodies[i].x;
            exact.y = bodies[i].y;
            exact.z = bodies[i].z;
            Arrays.stream(bodies).forEach(exact::beAttractedBy);
            error += Math.abs(exact.ax - bodies[i].ax) + Math.abs(exact.ay - bodies[i].ay);
            total += Math.abs(exact.ax) + Math.abs(exact.ay);
        }
        require(error < 0.1 * total, "the forces");
        return Arrays.stream(bodies).mapToDouble(body -> Math.abs(body.az)).sum();
    }
}
