// spread
// Sockets, selectors, interruptible channels and child processes, used from threads of other nodes.
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintWriter;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedByInterruptException;
import java.nio.channels.Pipe;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;

public class SocketsAndProcesses {
    private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();

    static void echo() throws Exception {
        try (ServerSocket server = new ServerSocket(0, 1, LOOPBACK)) {
            Elsewhere.inThreads(2, id -> {
                try (Socket socket = id == 0 ? server.accept() : new Socket(LOOPBACK, server.getLocalPort())) {
                    PrintWriter out = new PrintWriter(socket.getOutputStream(), true);
                    BufferedReader in = new BufferedReader(new InputStreamReader(socket.getInputStream()));
                    if (id == 0) {
                        out.println(in.readLine().toUpperCase());
                    } else {
                        out.println("hello");
                        System.out.println("echo: " + in.readLine());
                    }
                }
            });
        }
    }

    static void select() throws Exception {
        try (Selector selector = Selector.open();
                ServerSocketChannel server = ServerSocketChannel.open().bind(new InetSocketAddress(LOOPBACK, 0));
                SocketChannel client = SocketChannel.open(server.getLocalAddress());
                SocketChannel accepted = server.accept()) {
            accepted.configureBlocking(false).register(selector, SelectionKey.OP_READ);
            Elsewhere.run(() -> client.write(ByteBuffer.allocate(8).putLong(0, 1234567890123L)));
            System.out.println("ready: " + selector.select());
            ByteBuffer buffer = ByteBuffer.allocateDirect(8);
            accepted.read(buffer);
            System.out.println("read: " + buffer.getLong(0));
        }
    }

    static void interruptRead() throws Exception {
        Pipe pipe = Pipe.open();
        Thread reader = Thread.currentThread();
        new Thread(() -> {
            java.util.concurrent.locks.LockSupport.parkNanos(100_000_000);
            reader.interrupt();
        }).start();
        try {
            pipe.source().read(ByteBuffer.allocate(1));
        } catch (ClosedByInterruptException expected) {
            System.out.println("interrupted: " + Thread.interrupted() + ", open: " + pipe.source().isOpen());
        }
    }

    static void child() throws Exception {
        ProcessBuilder builder = new ProcessBuilder("sh", "-c", "read line; echo \"$GREETING $line\"; exit 3");
        builder.environment().put("GREETING", "good day");
        Process process = builder.start();
        process.getOutputStream().write("child\n".getBytes(StandardCharsets.UTF_8));
        process.getOutputStream().close();
        System.out.print(new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8));
        System.out.println("status: " + process.waitFor());
        Process sleeper = new ProcessBuilder("sleep", "100").start();
        sleeper.destroy();
        System.out.println("destroyed: " + sleeper.waitFor());
    }

    public static void main(String[] args) throws Exception {
        Elsewhere.run(() -> {
            echo();
            select();
            interruptRead();
            child();
        });
    }
}
