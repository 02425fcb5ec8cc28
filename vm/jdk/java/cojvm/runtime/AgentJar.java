package cojvm.runtime;

import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.util.StringTokenizer;
import java.util.jar.Attributes;
import java.util.jar.JarFile;
import java.util.jar.Manifest;

/** What the manifest of an agent's jar says. The VM reads the fields. */
final class AgentJar {
    final String agentClass;
    final String[] bootClassPath;
    final boolean wantsRetransforming;

    AgentJar(String path, String classAttribute) throws IOException {
        Attributes attributes;
        try (JarFile jar = new JarFile(path)) {
            Manifest manifest = jar.getManifest();
            attributes = manifest != null ? manifest.getMainAttributes() : new Attributes();
        }
        if (attributes.getValue(classAttribute) == null) {
            throw new IOException("The manifest of the agent " + path + " has no " + classAttribute);
        }
        agentClass = attributes.getValue(classAttribute).trim();
        wantsRetransforming = Boolean.parseBoolean(valueOf(attributes, "Can-Retransform-Classes"));

        StringTokenizer entries = new StringTokenizer(valueOf(attributes, "Boot-Class-Path"));
        bootClassPath = new String[entries.countTokens()];
        for (int i = 0; i < bootClassPath.length; i++) {
            bootClassPath[i] = Path.of(path).toRealPath().resolveSibling(URI.create(entries.nextToken()).getPath()).toString();
        }
    }

    private static String valueOf(Attributes attributes, String name) {
        String value = attributes.getValue(name);
        return value != null ? value.trim() : "";
    }
}
