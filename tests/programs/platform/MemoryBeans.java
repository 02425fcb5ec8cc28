// options: -Xmx128m -Dcolour=green
// What monitoring libraries ask: arguments, pools, collectors, notifications, and every attribute of every bean.
import com.sun.management.GarbageCollectionNotificationInfo;
import com.sun.management.GcInfo;
import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryNotificationInfo;
import java.lang.management.MemoryPoolMXBean;
import java.lang.management.MemoryType;
import java.lang.management.MemoryUsage;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import javax.management.MBeanAttributeInfo;
import javax.management.MBeanServer;
import javax.management.Notification;
import javax.management.NotificationEmitter;
import javax.management.ObjectName;
import javax.management.RuntimeMBeanException;
import javax.management.openmbean.CompositeData;

public class MemoryBeans {
    static final int MEGABYTE = 1 << 20;
    static final BlockingQueue<Notification> NEWS = new LinkedBlockingQueue<>();
    static byte[] kept;

    static void listenTo(Object bean) {
        ((NotificationEmitter) bean).addNotificationListener((notification, handback) -> NEWS.add(notification), null, null);
    }

    static long used(Map<String, MemoryUsage> byPool) {
        return byPool.values().stream().mapToLong(MemoryUsage::getUsed).sum();
    }

    static void thresholds() throws InterruptedException {
        MemoryPoolMXBean pool = ManagementFactory.getMemoryPoolMXBeans().stream()
                .filter(bean -> bean.getType() == MemoryType.HEAP && bean.isUsageThresholdSupported()).findFirst().orElseThrow();
        System.gc();
        listenTo(ManagementFactory.getMemoryMXBean());
        pool.setUsageThreshold(40 * MEGABYTE);
        pool.setCollectionUsageThreshold(40 * MEGABYTE);
        System.out.println("exceeded at first: " + pool.isUsageThresholdExceeded());
        Elsewhere.run(() -> kept = new byte[48 * MEGABYTE]);
        System.gc();
        TreeSet<String> told = new TreeSet<>();
        while (told.size() < 2) {
            Notification notification = NEWS.take();
            MemoryNotificationInfo info = MemoryNotificationInfo.from((CompositeData) notification.getUserData());
            told.add(notification.getType() + " " + info.getPoolName().equals(pool.getName()) + " "
                    + (info.getUsage().getUsed() >= 48 * MEGABYTE));
        }
        told.forEach(System.out::println);
        System.out.println("crossings: " + pool.getUsageThresholdCount());
        pool.setCollectionUsageThreshold(0);
        kept = null;
        System.gc();
        while (pool.isUsageThresholdExceeded()) {
            System.gc();
        }
        System.out.println("left: " + (pool.getCollectionUsage().getUsed() < 40 * MEGABYTE));
        System.out.println("peak: " + (pool.getPeakUsage().getUsed() >= 48 * MEGABYTE));
        pool.resetPeakUsage();
        System.out.println("peak after reset: " + (pool.getPeakUsage().getUsed() < 40 * MEGABYTE));
    }

    static void collections() throws InterruptedException {
        List<GarbageCollectorMXBean> collectors = ManagementFactory.getGarbageCollectorMXBeans();
        collectors.forEach(MemoryBeans::listenTo);
        kept = new byte[32 * MEGABYTE];
        kept = null;
        System.gc();
        for (;;) {
            Notification notification = NEWS.take();
            if (!notification.getType().equals(GarbageCollectionNotificationInfo.GARBAGE_COLLECTION_NOTIFICATION)) {
                continue;
            }
            var info = GarbageCollectionNotificationInfo.from((CompositeData) notification.getUserData());
            GcInfo figures = info.getGcInfo();
            if (used(figures.getMemoryUsageBeforeGc()) - used(figures.getMemoryUsageAfterGc()) < 24 * MEGABYTE) {
                continue;
            }
            var collector = (com.sun.management.GarbageCollectorMXBean) collectors.stream()
                    .filter(bean -> bean.getName().equals(info.getGcName())).findFirst().orElseThrow();
            System.out.println("freed, in order: " + (figures.getId() <= collector.getLastGcInfo().getId()
                    && figures.getStartTime() <= figures.getEndTime()));
            break;
        }
        System.gc();
        for (String cause = ""; !cause.equals("System.gc()"); ) {
            cause = GarbageCollectionNotificationInfo.from((CompositeData) NEWS.take().getUserData()).getGcCause();
        }
    }

    /** The attributes that even the stock VM refuses are those of thresholds that a pool does not have, and one more. */
    static void attributes() throws Exception {
        MBeanServer server = ManagementFactory.getPlatformMBeanServer();
        TreeSet<String> refused = new TreeSet<>();
        for (ObjectName name : server.queryNames(null, null)) {
            for (MBeanAttributeInfo attribute : server.getMBeanInfo(name).getAttributes()) {
                try {
                    server.getAttribute(name, attribute.getName());
                } catch (RuntimeMBeanException failure) {
                    refused.add(attribute.getName());
                }
            }
        }
        System.out.println("refused: " + refused);
        Elsewhere.showFailure(() -> ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class).getVMOption("Colour"));
    }

    public static void main(String[] args) throws Exception {
        Elsewhere.run(() -> {
            List<String> arguments = ManagementFactory.getRuntimeMXBean().getInputArguments();
            System.out.println(arguments.stream().filter(text -> text.matches("-Xmx.*|-Dcolour.*")).toList());
            System.out.println("compiler: " + (ManagementFactory.getCompilationMXBean().getTotalCompilationTime() >= 0));
            for (GarbageCollectorMXBean collector : ManagementFactory.getGarbageCollectorMXBeans()) {
                for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans()) {
                    if (Arrays.asList(collector.getMemoryPoolNames()).contains(pool.getName())
                            != Arrays.asList(pool.getMemoryManagerNames()).contains(collector.getName())) {
                        System.out.println(collector.getName() + " and " + pool.getName() + " disagree");
                    }
                }
            }
            System.out.println("outside the heap: " + (ManagementFactory.getMemoryMXBean().getNonHeapMemoryUsage().getUsed() > 0));
            thresholds();
            collections();
            attributes();
        });
    }
}
