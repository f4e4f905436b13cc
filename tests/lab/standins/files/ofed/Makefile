# Like the real one, it builds for the kernel that configure was given.
-include configure.mk
modules:
	$(MAKE) -C $(KSRC) M=$(CURDIR) modules
clean:
