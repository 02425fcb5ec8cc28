package cojvm.runtime;

/** A daemon that the VM starts on the given node, and leaves there. */
abstract class NodeThread extends Thread {
    final int node;

    NodeThread(ThreadGroup group, String name, int node) {
        super(group, null, name, 0, false);
        this.node = node;
        setDaemon(true);
        setContextClassLoader(ClassLoader.getSystemClassLoader());
    }

    /** The node on which the caller runs just now. */
    static native int here();

    static native int nodeCount();

    /** Whether it waits for anything but a processor, as in a system call. Only for callers on its node. */
    native boolean isAsleep();
}
