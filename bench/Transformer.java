import cojvm.Parallel;
import cojvm.Reduce;
import java.util.Arrays;

/** Decodes with a Llama-shaped model of made-up weights, in plain loops: 19 small regions for each layer. */
final class Transformer {
    private static final int HEAD = 64;

    private record Layer(float[] gain, float[] query, float[] key, float[] value, float[] output, float[] gate,
            float[] up, float[] down, float[] keys, float[] values) {
    }

    private final int width;
    private final int context;
    private final Layer[] layers;
    private final float[] classifier;
    private final float[] logits;
    private final float[] scores;
    private final float[] state;
    private final float[] normed;
    private final float[] query;
    private final float[] key;
    private final float[] value;
    private final float[] gate;
    private final float[] up;
    private int seed;
    private int position = -1;

    Transformer(int width, int depth, int context) {
        this.width = width;
        this.context = context;
        int hidden = width * 8 / 3;
        logits = new float[8 * width];
        scores = new float[width / HEAD * context];
        state = new float[width];
        normed = new float[width];
        query = new float[width];
        key = new float[width];
        value = new float[width];
        gate = new float[hidden];
        up = new float[hidden];
        layers = new Layer[depth];
        Arrays.setAll(layers, layer -> {
            float[] gain = new float[width];
            Arrays.fill(gain, 1 + layer / 16f);
            return new Layer(gain, weights(width), weights(width), weights(width), weights(width), weights(hidden),
                    weights(hidden), weights(hidden), new float[context * width], new float[context * width]);
        });
        classifier = weights(logits.length);
    }

    private float[] weights(int rows) {
        float[] weights = new float[rows * width];
        float scale = (float) Math.sqrt(3.0 / width) * 0x1p-31f;
        int start = ++seed * 7919;
        for (int i = 0; i < weights.length; i++) {
            int hash = (start + i) * 0x9E3779B1;
            weights[i] = scale * ((hash ^ hash >>> 15) * 0x85EBCA6B);
        }
        return weights;
    }

    /** The best token after the next input. Inputs are fixed, so that one near tie cannot change all later steps. */
    int next() {
        position = (position + 1) % context;
        System.arraycopy(classifier, position * 37 * width, state, 0, width);
        for (Layer layer : layers) {
            normalise(layer.gain());
            multiply(layer.query(), normed, query);
            multiply(layer.key(), normed, key);
            multiply(layer.value(), normed, value);
            rotate();
            remember(layer);
            score(layer);
            softmax();
            mix(layer);
            multiply(layer.output(), value, normed);
            addToState(normed);
            normalise(layer.gain());
            multiply(layer.gate(), normed, gate);
            multiply(layer.up(), normed, up);
            activate();
            multiply(layer.down(), gate, normed);
            addToState(normed);
        }
        normalise(layers[0].gain());
        multiply(classifier, normed, logits);
        return best();
    }

    private void normalise(float[] gain) {
        @Reduce float squares = 0;
        for (@Parallel int i = 0; i < width; i++) {
            squares += state[i] * state[i];
        }
        float scale = (float) (1 / Math.sqrt(squares / width + 1e-5f));
        for (@Parallel int i = 0; i < width; i++) {
            normed[i] = gain[i] * scale * state[i];
        }
    }

    private static void multiply(float[] matrix, float[] in, float[] out) {
        for (@Parallel int row = 0; row < out.length; row++) {
            float sum = 0;
            for (int k = 0; k < in.length; k++) {
                sum += matrix[row * in.length + k] * in[k];
            }
            out[row] = sum;
        }
    }

    private static void turn(float[] vector, int i, float cos, float sin) {
        float first = vector[i];
        vector[i] = first * cos - vector[i + 1] * sin;
        vector[i + 1] = first * sin + vector[i + 1] * cos;
    }

    private void rotate() {
        for (@Parallel int i = 0; i < width; i += 2) {
            double angle = position / Math.pow(10_000, i % HEAD / (double) HEAD);
            float cos = (float) Math.cos(angle);
            float sin = (float) Math.sin(angle);
            turn(query, i, cos, sin);
            turn(key, i, cos, sin);
        }
    }

    private void remember(Layer layer) {
        for (@Parallel int i = 0; i < width; i++) {
            layer.keys()[position * width + i] = key[i];
            layer.values()[position * width + i] = value[i];
        }
    }

    private void score(Layer layer) {
        for (@Parallel int head = 0; head < width / HEAD; head++) {
            for (@Parallel int past = 0; past <= position; past++) {
                float dot = 0;
                for (int i = 0; i < HEAD; i++) {
                    dot += query[head * HEAD + i] * layer.keys()[past * width + head * HEAD + i];
                }
                scores[head * context + past] = dot / (float) Math.sqrt(HEAD);
            }
        }
    }

    private void softmax() {
        for (@Parallel int head = 0; head < width / HEAD; head++) {
            float top = Float.NEGATIVE_INFINITY;
            for (int past = 0; past <= position; past++) {
                top = Math.max(top, scores[head * context + past]);
            }
            float sum = 0;
            for (int past = 0; past <= position; past++) {
                float weight = (float) Math.exp(scores[head * context + past] - top);
                scores[head * context + past] = weight;
                sum += weight;
            }
            for (int past = 0; past <= position; past++) {
                scores[head * context + past] /= sum;
            }
        }
    }

    private void mix(Layer layer) {
        for (@Parallel int head = 0; head < width / HEAD; head++) {
            for (@Parallel int i = 0; i < HEAD; i++) {
                float sum = 0;
                for (int past = 0; past <= position; past++) {
                    sum += scores[head * context + past] * layer.values()[past * width + head * HEAD + i];
                }
                value[head * HEAD + i] = sum;
            }
        }
    }

    private void addToState(float[] change) {
        for (@Parallel int i = 0; i < width; i++) {
            state[i] += change[i];
        }
    }

    private void activate() {
        for (@Parallel int i = 0; i < gate.length; i++) {
            gate[i] = gate[i] / (1 + (float) Math.exp(-gate[i])) * up[i];
        }
    }

    private int best() {
        @Reduce float greatest = Float.NEGATIVE_INFINITY;
        for (@Parallel int i = 0; i < logits.length; i++) {
            greatest = Math.max(greatest, logits[i]);
        }
        float top = greatest;
        @Reduce int first = Integer.MAX_VALUE;
        for (@Parallel int i = 0; i < logits.length; i++) {
            first = Math.min(first, logits[i] == top ? i : Integer.MAX_VALUE);
        }
        return first;
    }
}
