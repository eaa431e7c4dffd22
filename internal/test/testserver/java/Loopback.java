import java.lang.reflect.Field;
import java.net.InetAddress;
import java.util.Arrays;

/** Runs the main class in its first argument, with servers that would listen everywhere on loopback only. Needs Java 8. */
public class Loopback {
    public static void main(String[] args) throws Exception {
        Field holder = InetAddress.class.getDeclaredField("impl");
        holder.setAccessible(true);
        Object addresses = holder.get(null);
        Field any = addresses.getClass().getDeclaredField("anyLocalAddress");
        any.setAccessible(true);
        any.set(addresses, InetAddress.getLoopbackAddress());
        Class.forName(args[0]).getMethod("main", String[].class).invoke(null, (Object) Arrays.copyOfRange(args, 1, args.length));
    }
}
