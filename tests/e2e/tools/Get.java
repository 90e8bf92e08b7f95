import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.BodyHandlers;
import javax.net.ssl.HttpsURLConnection;

/** Prints what a URL holds, by each of Java's two clients. */
public class Get {
  public static void main(String[] arguments) throws Exception {
    var uri = URI.create(arguments[0]);
    var request = HttpRequest.newBuilder(uri).build();
    var modern = HttpClient.newHttpClient().send(request, BodyHandlers.ofString()).body();
    var connection = (HttpsURLConnection) uri.toURL().openConnection();
    var classic = new String(connection.getInputStream().readAllBytes());
    System.out.println(modern.trim() + " " + classic.trim());
  }
}
