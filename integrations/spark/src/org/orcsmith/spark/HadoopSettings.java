package org.orcsmith.spark;

import java.util.HashMap;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.spark.SparkContext;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.util.SerializableConfiguration;
import scala.Tuple2;
import scala.collection.Iterator;

/** Sends Hadoop's settings to the executors. That takes as long as a lookup, so it is done only when they change. */
final class HadoopSettings {
  private record Sent(SparkContext context, Map<String, String> values, Broadcast<SerializableConfiguration> broadcast) {}

  private static Sent last;

  private HadoopSettings() {}

  /** Returns the context's settings, with those of the session on top, as Spark's own readers have them. */
  static synchronized Broadcast<SerializableConfiguration> broadcast(SparkContext context, SQLConf session) {
    Map<String, String> values = new HashMap<>();
    context.hadoopConfiguration().forEach(entry -> values.put(entry.getKey(), entry.getValue()));
    for (Iterator<Tuple2<String, String>> all = session.getAllConfs().iterator(); all.hasNext(); ) {
      Tuple2<String, String> setting = all.next();
      // Spark's own settings mean nothing to a file system, and the token is among them.
      if (!setting._1().startsWith("spark.")) {
        values.put(setting._1(), setting._2());
      }
    }
    if (last == null || last.context != context || !last.values.equals(values)) {
      Configuration hadoop = new Configuration(context.hadoopConfiguration());
      values.forEach(hadoop::set);
      last = new Sent(context, values, new JavaSparkContext(context).broadcast(new SerializableConfiguration(hadoop)));
    }
    return last.broadcast;
  }
}
