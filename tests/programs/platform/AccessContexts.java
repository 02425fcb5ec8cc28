// spread
// Without a security manager, contexts still carry a Subject, and the domains that a program checks by itself.
import java.security.AccessControlException;
import java.security.AccessController;
import java.security.AllPermission;
import java.security.Principal;
import java.security.PrivilegedAction;
import java.security.PrivilegedActionException;
import java.security.PrivilegedExceptionAction;
import javax.security.auth.Subject;

@SuppressWarnings("removal")
public class AccessContexts {
    record User(String getName) implements Principal {
    }

    static Object user() {
        Subject subject = Subject.getSubject(AccessController.getContext());
        return subject == null ? null : subject.getPrincipals().iterator().next();
    }

    public static void main(String[] args) throws Exception {
        Subject ada = new Subject();
        ada.getPrincipals().add(new User("ada"));
        Subject.doAs(ada, (PrivilegedExceptionAction<Void>) () -> {
            System.out.println("inside: " + user());
            Elsewhere.run(() -> System.out.println("inherited: " + user()));
            System.out.println("privileged: " + AccessController.doPrivileged((PrivilegedAction<Object>) AccessContexts::user));
            return null;
        });
        System.out.println("outside: " + user());
        try {
            AccessController.checkPermission(new AllPermission());
        } catch (AccessControlException refusal) {
            System.out.println(refusal.getMessage());
        }
        try {
            AccessController.doPrivileged((PrivilegedExceptionAction<Void>) () -> {
                throw new Exception("checked");
            });
        } catch (PrivilegedActionException wrapped) {
            System.out.println(wrapped.getCause().getStackTrace()[1].getMethodName());
        }
    }
}
