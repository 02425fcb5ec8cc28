package cojvm.runtime;

/** A virtual thread on its way to or from another node; see trips.hpp. The VM fills in the fields. */
final class Trip implements Runnable {
    private static final class AbsentCarrier extends Thread {
        AbsentCarrier() {
            super(Scheduler.systemGroup(), null, "another-node", 0, false);
        }
    }

    static final Thread ABSENT_CARRIER = new AbsentCarrier();

    final int home;
    /** False once it has run elsewhere, and needs the library. */
    boolean isOutbound = true;

    Thread thread;
    Object frames;
    Object carrierFrames;
    /** The method to call before the frames go on, if any. */
    long task;
    /** The task's receiver, or what the innermost frame's callee has returned or thrown. */
    Object reference;
    long number;
    Throwable thrown;

    Trip(int home) {
        this.home = home;
    }

    /** Runs what the library has given the scheduler. Returns whether its virtual thread has left for this trip. */
    native boolean begin(Runnable task);

    /** Returns whether it is now on its way back, which only a guest can be. */
    native boolean resume(boolean isGuest);

    @Override
    public void run() {
        resume(false);
    }
}
