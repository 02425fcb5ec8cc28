// options: -Xmx256m
// expect: [.nodes[].young_collections] | add > 0
// Every way to store a reference puts a new object in an old one, which is then all that keeps it alive.

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.IntFunction;

public class OldToYoung {
    private static final int PLACES = 3000;
    private static final int ROUNDS = 12;
    // The holders and elements that one round writes lie far apart, so that no store hides behind another's card.
    private static final int STRIDE = 97;

    private record Item(int number, long[] proof) {}

    private static final class Holder {
        Object plain;
        volatile Object ordered;
    }

    private interface Store {
        void put(int place, Item item) throws Throwable;
    }

    private record Way(String name, Store store, IntFunction<Object> load) {}

    private static final VarHandle PLAIN;
    private static final MethodHandle SETTER;
    private static final Field REFLECTED;
    private static Object inStatic;
    private static Object garbage;

    static {
        try {
            PLAIN = MethodHandles.lookup().findVarHandle(Holder.class, "plain", Object.class);
            SETTER = MethodHandles.lookup().findSetter(Holder.class, "plain", Object.class);
            REFLECTED = Holder.class.getDeclaredField("plain");
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    private interface HolderStore {
        void put(Holder holder, Item item) throws Throwable;
    }

    private interface ArrayStore {
        void put(Object[] array, int index, Item item);
    }

    private static Way inHolders(String name, HolderStore store) {
        Holder[] holders = new Holder[PLACES];
        Arrays.setAll(holders, place -> new Holder());
        return new Way(name, (place, item) -> store.put(holders[place], item),
                place -> holders[place].plain != null ? holders[place].plain : holders[place].ordered);
    }

    private static Way inArray(String name, int length, ArrayStore store) {
        Object[] array = new Item[length];
        return new Way(name, (place, item) -> store.put(array, place, item), place -> array[place + 40]);
    }

    private static void storeWhereEven(Object[] array, int from, Item item) {
        for (int index = 0; index < 42; index++) {
            if (index % 2 == 0) {
                array[from + index] = item;
            }
        }
    }

    private static List<Way> ways() {
        AtomicReferenceArray<Object> atomic = new AtomicReferenceArray<>(PLACES);
        int small = PLACES + STRIDE;
        return List.of(
                inHolders("field", (holder, item) -> holder.plain = item),
                inHolders("volatile", (holder, item) -> holder.ordered = item),
                inHolders("handle", (holder, item) -> PLAIN.set(holder, (Object) item)),
                inHolders("release", (holder, item) -> PLAIN.setRelease(holder, (Object) item)),
                inHolders("swap", (holder, item) -> garbage = PLAIN.getAndSet(holder, (Object) item)),
                inHolders("setter", (holder, item) -> {
                    SETTER.invokeExact(holder, (Object) item);
                }),
                inHolders("reflection", REFLECTED::set),
                new Way("compare", (place, item) -> atomic.compareAndSet(place, atomic.get(place), item), atomic::get),
                inArray("element", small, (array, index, item) -> array[index + 40] = item),
                inArray("large", 50_000, (array, index, item) -> array[index + 40] = item),
                inArray("Array.set", small, (array, index, item) -> Array.set(array, index + 40, item)),
                inArray("fill", small, (array, index, item) -> Arrays.fill(array, index, index + 41, item)),
                inArray("condition", small, OldToYoung::storeWhereEven),
                inArray("copy", small, (array, index, item) -> {
                    Item[] source = new Item[41];
                    source[40] = item;
                    System.arraycopy(source, 0, array, index, source.length);
                }),
                inArray("checked copy", small,
                        (array, index, item) -> System.arraycopy(new Object[] {item}, 0, array, index + 40, 1)));
    }

    private static Item item(int number) {
        return new Item(number, new long[] {number});
    }

    private static boolean isItem(Object object, int number) {
        return object instanceof Item item && item.number == number && item.proof[0] == number;
    }

    private static void storeRound(List<Way> ways, int round) throws Throwable {
        for (Way way : ways) {
            for (int place = 0; place < PLACES; place += STRIDE) {
                way.store.put(place, item(round * PLACES + place));
            }
        }
        inStatic = item(round);
    }

    public static void main(String[] args) throws Throwable {
        List<Way> ways = ways();
        System.gc();
        int intact = 0;
        for (int round = 0; round < ROUNDS; round++) {
            // The later rounds run in compiled code.
            for (int repeat = 0; repeat <= 10 * round; repeat++) {
                storeRound(ways, round);
            }
            for (int count = 0; count < 8000; count++) {
                garbage = count % 2 == 0 ? new long[128] : new Object[128];
            }
            for (Way way : ways) {
                for (int place = 0; place < PLACES; place += STRIDE) {
                    if (!isItem(way.load.apply(place), round * PLACES + place)) {
                        throw new AssertionError(way.name + " lost an object in round " + round);
                    }
                    intact++;
                }
            }
            intact += isItem(inStatic, round) ? 1 : 0;
        }
        System.out.println(intact + " intact");
    }
}
