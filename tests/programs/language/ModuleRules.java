// jars: asm.jar
// spread
// What the VM checks about modules, and that a reference which has failed to resolve keeps failing on every node.
import static org.objectweb.asm.Opcodes.*;

import java.lang.module.ModuleDescriptor;
import java.lang.module.ModuleFinder;
import java.lang.module.ModuleReader;
import java.lang.module.ModuleReference;
import java.lang.reflect.InvocationTargetException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Type;

public class ModuleRules {
    static final class Loader extends ClassLoader {
        final Map<String, byte[]> files = new ConcurrentHashMap<>();
        int searches;

        /** Adds a class whose methods "first" and "second" both return the class `used`. */
        Loader with(String name, String parent, String used) {
            ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
            writer.visit(V17, ACC_PUBLIC, name, null, parent, null);
            for (String method : new String[] {"first", "second"}) {
                MethodVisitor code = writer.visitMethod(ACC_PUBLIC | ACC_STATIC, method, "()Ljava/lang/Object;", null, null);
                code.visitLdcInsn(Type.getObjectType(used));
                code.visitInsn(ARETURN);
                code.visitMaxs(0, 0);
            }
            files.put(name.replace('/', '.'), writer.toByteArray());
            return this;
        }

        Loader with(String name, String used) {
            return with(name, "java/lang/Object", used);
        }

        @Override
        protected Class<?> findClass(String name) throws ClassNotFoundException {
            searches++;
            byte[] bytes = files.get(name);
            if (bytes == null) {
                throw new ClassNotFoundException("no " + name);
            }
            return defineClass(name, bytes, 0, bytes.length);
        }
    }

    static ModuleDescriptor module(String name, String... exported) {
        ModuleDescriptor.Builder builder = ModuleDescriptor.newModule(name);
        Arrays.stream(exported).forEach(builder::exports);
        return builder.build();
    }

    static ModuleLayer.Controller define(ClassLoader loader, ModuleDescriptor... descriptors) {
        Map<String, ModuleReference> references = Arrays.stream(descriptors).collect(Collectors.toMap(ModuleDescriptor::name,
                descriptor -> new ModuleReference(descriptor, null) {
                    @Override
                    public ModuleReader open() {
                        throw new UnsupportedOperationException();
                    }
                }));
        ModuleFinder finder = new ModuleFinder() {
            @Override
            public Optional<ModuleReference> find(String name) {
                return Optional.ofNullable(references.get(name));
            }

            @Override
            public Set<ModuleReference> findAll() {
                return Set.copyOf(references.values());
            }
        };
        ModuleLayer boot = ModuleLayer.boot();
        return ModuleLayer.defineModules(boot.configuration().resolve(finder, ModuleFinder.of(), references.keySet()),
                List.of(boot), name -> loader);
    }

    static Throwable call(Loader loader, String name, String method) throws ReflectiveOperationException {
        Throwable failure;
        try {
            System.out.println(name + " gives " + loader.loadClass(name).getMethod(method).invoke(null));
            return null;
        } catch (InvocationTargetException e) {
            failure = e.getCause();
        } catch (LinkageError e) {
            failure = e;
        }
        System.out.println((failure + ", caused by " + failure.getCause()).replaceAll("@0x\\p{XDigit}+", "@"));
        return failure;
    }

    static void clashes() throws ClassNotFoundException {
        Loader loader = new Loader().with("loose/Thing", "java/lang/Object");
        loader.loadClass("loose.Thing");
        define(loader, module("twice", "one"));
        Elsewhere.showFailure(() -> define(loader, module("twice", "two")));
        Elsewhere.showFailure(() -> define(loader, module("other", "one", "two")));
        Elsewhere.showFailure(() -> define(loader, module("late", "loose")));
        try {
            define(loader, module("intruder", "java.mine"));
        } catch (LayerInstantiationException e) {
            System.out.println(e.getMessage().replaceAll("@\\p{XDigit}+", "@"));
        }
        Elsewhere.showFailure(() -> define(loader, module("other", "two")));
    }

    static void packages() {
        // Reading an annotation of a JDK class defines a proxy class in the boot loader.
        Class<?> proxy = Runnable.class.getAnnotation(FunctionalInterface.class).getClass();
        Set<String> names = Arrays.stream(Package.getPackages()).map(Package::getName).collect(Collectors.toSet());
        System.out.println(names.contains("java.util") + " " + names.contains(proxy.getPackageName()) + " " + proxy.getPackage());
    }

    static void readability() throws Exception {
        Loader loader = new Loader().with("b/Used", "java/util/List").with("Loose", "b/Used").with("a/Early", "b/Used")
                .with("a/Late", "b/Used").with("a/ToLoose", "Loose").with("a/ToSql", "java/sql/Date")
                .with("a/Heir", "b/Used", "a/Heir").with("Insider", "sun/nio/ch/SelectorImpl", "Insider");
        ModuleLayer.Controller controller = define(loader, module("a", "a"), module("b", "b"));
        for (String name : new String[] {"b.Used", "Loose", "a.Early", "a.ToLoose", "a.ToSql", "a.Heir", "Insider"}) {
            call(loader, name, "first");
        }
        ModuleLayer layer = controller.layer();
        controller.addReads(layer.findModule("a").orElseThrow(), layer.findModule("b").orElseThrow());
        Elsewhere.run(() -> {
            call(loader, "a.Early", "second");
            call(loader, "a.Late", "first");
            call(loader, "a.Heir", "first");
        });
    }

    static void lateClass() throws Exception {
        Loader loader = new Loader().with("Early", "Missing").with("Late", "Missing");
        Throwable first = call(loader, "Early", "first");
        loader.with("Missing", "Missing");
        Elsewhere.run(() -> {
            Throwable again = call(loader, "Early", "second");
            System.out.println((again != first) + " " + again.getStackTrace()[0].getMethodName() + " " + loader.searches);
            call(loader, "Late", "first");
        });
        call(loader, "Early", "first");
    }

    public static void main(String[] args) throws Exception {
        Elsewhere.run(ModuleRules::clashes);
        Elsewhere.run(ModuleRules::packages);
        readability();
        lateClass();
    }
}
