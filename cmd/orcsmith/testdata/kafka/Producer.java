import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

/** Sends the lines of standard input to BROKERS TOPIC in transactions, and aborts a copy of some. */
public final class Producer {
    private static final int TRANSACTION_LINES = 5000;

    private Producer() {}

    public static void main(String[] args) throws IOException {
        Map<String, Object> settings = Map.of("bootstrap.servers", args[0], "transactional.id", "switch", "compression.type", "lz4", "linger.ms", 5);
        try (KafkaProducer<String, String> producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
                BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8))) {
            producer.initTransactions();
            List<String> lines = new ArrayList<>();
            for (String line = ""; line != null; ) {
                line = in.readLine();
                if (line != null) {
                    lines.add(line);
                }
                if (line == null || lines.size() == TRANSACTION_LINES) {
                    send(producer, args[1], lines.subList(0, lines.size() / 10));
                    producer.abortTransaction();
                    send(producer, args[1], lines);
                    producer.commitTransaction();
                    lines.clear();
                }
            }
        }
    }

    private static void send(KafkaProducer<String, String> producer, String topic, List<String> lines) {
        producer.beginTransaction();
        for (String line : lines) {
            producer.send(new ProducerRecord<>(topic, line));
        }
        producer.flush();
    }
}
