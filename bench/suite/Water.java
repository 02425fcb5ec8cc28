import java.util.Arrays;

/**
 * Molecular dynamics of three-site water in a periodic box, over all pairs. A thread pairs each of its molecules with
 * the next half of all, sums the forces privately, and then adds them to each molecule under that molecule's lock.
 */
final class Water extends Program {
    private static final int STEPS = 2;
    private static final int SITES = 3;
    // Angstroms, kcal/mol, atomic masses and elementary charges.
    private static final double SPACING = 3.1;
    private static final double BOND = 1.0;
    private static final double SPAN = 1.633;
    private static final double STIFFNESS = 500;
    private static final double COULOMB = 332.06;
    private static final double SIGMA_SQUARED = 3.166 * 3.166;
    private static final double EPSILON = 0.1553;
    private static final double STEP_TIME = 0.005;

    private static final class Atom {
        final double mass;
        final double charge;
        double x;
        double y;
        double z;
        double vx;
        double vy;
        double vz;
        double fx;
        double fy;
        double fz;

        Atom(double mass, double charge) {
            this.mass = mass;
            this.charge = charge;
        }

        void restAt(double newX, double newY, double newZ) {
            x = newX;
            y = newY;
            z = newZ;
            vx = vy = vz = fx = fy = fz = 0;
        }

        void advance() {
            vx += STEP_TIME * fx / mass;
            vy += STEP_TIME * fy / mass;
            vz += STEP_TIME * fz / mass;
            x += STEP_TIME * vx;
            y += STEP_TIME * vy;
            z += STEP_TIME * vz;
            fx = fy = fz = 0;
        }

        void springTo(Atom other, double length) {
            double dx = other.x - x;
            double dy = other.y - y;
            double dz = other.z - z;
            double scale = STIFFNESS * (1 - length / Math.sqrt(dx * dx + dy * dy + dz * dz));
            fx += scale * dx;
            fy += scale * dy;
            fz += scale * dz;
            other.fx -= scale * dx;
            other.fy -= scale * dy;
            other.fz -= scale * dz;
        }
    }

    private static final class Molecule {
        final Atom[] atoms = {new Atom(16, -0.82), new Atom(1, 0.41), new Atom(1, 0.41)};

        void advance() {
            for (Atom atom : atoms) {
                atom.advance();
            }
            atoms[0].springTo(atoms[1], BOND);
            atoms[0].springTo(atoms[2], BOND);
            atoms[1].springTo(atoms[2], SPAN);
        }

        synchronized void addForces(double[] forces, int start) {
            for (int site = 0; site < SITES; site++) {
                atoms[site].fx += forces[start + 3 * site];
                atoms[site].fy += forces[start + 3 * site + 1];
                atoms[site].fz += forces[start + 3 * site + 2];
            }
        }
    }

    private final Molecule[] molecules;
    private final int perEdge;
    private final double box;
    private double potential;

    Water(int threads, int count) {
        super(threads);
        molecules = new Molecule[count];
        Arrays.setAll(molecules, i -> new Molecule());
        perEdge = (int) Math.ceil(StrictMath.cbrt(count) - 1e-9);
        box = perEdge * SPACING;
    }

    /** A lattice, shaken a little so that no pair lies exactly at the cut-off. */
    @Override
    void initialize() {
        for (int i = 0; i < molecules.length; i++) {
            double x = i % perEdge * SPACING + 0.1 * StrictMath.sin(i);
            double y = i / perEdge % perEdge * SPACING + 0.1 * StrictMath.sin(2.0 * i);
            double z = i / perEdge / perEdge * SPACING + 0.1 * StrictMath.sin(3.0 * i);
            double height = (i % 2 == 0 ? 1 : -1) * Math.sqrt(BOND * BOND - SPAN * SPAN / 4);
            molecules[i].atoms[0].restAt(x, y, z);
            molecules[i].atoms[1].restAt(x + SPAN / 2, y + height, z);
            molecules[i].atoms[2].restAt(x - SPAN / 2, y + height, z);
        }
    }

    @Override
    void work(int thread) {
        int count = molecules.length;
        int first = shareStart(thread, count);
        int end = shareStart(thread + 1, count);
        double[] forces = new double[3 * SITES * count];
        for (int step = 0; step < STEPS; step++) {
            if (thread == 0) {
                potential = 0;
            }
            for (int i = first; i < end; i++) {
                molecules[i].advance();
            }
            barrier();
            double energy = interactAll(first, end, forces);
            for (int offset = 0; offset < Math.min(count, end - first + count / 2); offset++) {
                int i = (first + offset) % count;
                molecules[i].addForces(forces, 3 * SITES * i);
            }
            synchronized (this) {
                potential += energy;
            }
            barrier();
        }
    }

    private double interactAll(int first, int end, double[] forces) {
        Arrays.fill(forces, 0);
        int count = molecules.length;
        double energy = 0;
        for (int i = first; i < end; i++) {
            // With an even count, opposite molecules would meet twice.
            int partners = count % 2 == 0 && i >= count / 2 ? count / 2 - 1 : count / 2;
            for (int j = i + 1; j <= i + partners; j++) {
                energy += interact(i, j < count ? j : j - count, forces);
            }
        }
        return energy;
    }

    private double shift(double distance) {
        return distance > box / 2 ? -box : distance < -box / 2 ? box : 0;
    }

    private double interact(int i, int j, double[] forces) {
        Atom[] these = molecules[i].atoms;
        Atom[] those = molecules[j].atoms;
        double shiftX = shift(those[0].x - these[0].x);
        double shiftY = shift(those[0].y - these[0].y);
        double shiftZ = shift(those[0].z - these[0].z);
        double energy = 0;
        for (int a = 0; a < SITES; a++) {
            for (int b = 0; b < SITES; b++) {
                double dx = those[b].x - these[a].x + shiftX;
                double dy = those[b].y - these[a].y + shiftY;
                double dz = those[b].z - these[a].z + shiftZ;
                double squared = dx * dx + dy * dy + dz * dz;
                boolean areOxygens = a == 0 && b == 0;
                if (areOxygens && squared > box * box / 4) {
                    return 0;
                }
                double inverse = 1 / squared;
                double pairEnergy = COULOMB * these[a].charge * those[b].charge * Math.sqrt(inverse);
                double scale = pairEnergy * inverse;
                if (areOxygens) {
                    double sixth = SIGMA_SQUARED * inverse * SIGMA_SQUARED * inverse * SIGMA_SQUARED * inverse;
                    pairEnergy += 4 * EPSILON * sixth * (sixth - 1);
                    scale += 24 * EPSILON * sixth * (2 * sixth - 1) * inverse;
                }
                energy += pairEnergy;
                push(forces, 3 * (SITES * i + a), -scale * dx, -scale * dy, -scale * dz);
                push(forces, 3 * (SITES * j + b), scale * dx, scale * dy, scale * dz);
            }
        }
        return energy;
    }

    private static void push(double[] forces, int start, double x, double y, double z) {
        forces[start] += x;
        forces[start + 1] += y;
        forces[start + 2] += z;
    }

    /** One thread finds the same energy, and the same force on each molecule, in which the springs cancel. */
    @Override
    double verify() {
        double[] forces = new double[3 * SITES * molecules.length];
        double energy = interactAll(0, molecules.length, forces);
        require(Math.abs(potential / energy - 1) < 1e-9, "the potential energy");
        for (int i = 0; i < molecules.length; i++) {
            double difference = 0;
            for (int site = 0; site < SITES; site++) {
                difference += molecules[i].atoms[site].fx - forces[3 * (SITES * i + site)];
            }
            require(Math.abs(difference) < 1e-6, "the force on molecule " + i);
        }
        return energy;
    }
}
